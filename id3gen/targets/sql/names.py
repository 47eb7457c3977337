"""The names of columns and tables, quoted only where they must be."""

import re
from collections.abc import Callable, Iterable

from id3gen.errors import Id3genError
from id3gen.options import Style
from id3gen.targets.sql.dialect import Dialect

_CASES: dict[str | None, Callable[[str], str]] = {
    "lower": str.lower,
    "upper": str.upper,
    None: str,
}
_LAST_BASIC_CHARACTER = "\uffff"
"""Some engines take no character beyond this one, such as an emoji, in a bare name."""


def database_name(name: str, style: Style) -> str:
    """Return what a column of the training table is called in the database."""
    return style.rename.get(name) or in_column_case(name, style)


def in_column_case(name: str, style: Style) -> str:
    return _CASES[style.column_case](name)


def found_in(name: str, header: Iterable[str], dialect: Dialect) -> str:
    """Return the table's column, among `header`, that the engine would find by `name`.

    If there is none, raise an error that says which flag would help.
    """
    alike = [other for other in header if other.lower() == name.lower()]
    if name in alike:
        return name
    if alike and dialect.names.ignore_case:
        return alike[0]

    advice = "--rename OLD=NEW"
    if name.lower() in alike:
        advice = "--column-case lower"
    elif name.upper() in alike:
        advice = "--column-case upper"
    raise Id3genError(f"The table has no such column as {name!r}. Try {advice}.")


def is_bare(name: str, dialect: Dialect) -> bool:
    """Return whether the engine reads the name rightly without quotes."""
    names = dialect.names
    return bool(
        name == _CASES[names.folds_to](name)
        and re.fullmatch(names.bare, name)
        and max(name) <= _LAST_BASIC_CHARACTER
        and name.lower() not in names.reserved
    )


def written(name: str, dialect: Dialect) -> str:
    """Return a name as SQL, or raise if the engine has no way to write it."""
    names = dialect.names
    if not name or (names.forbidden and names.forbidden in name):
        raise Id3genError(
            f"{dialect.title} cannot take the name {name!r}. For a column, give another"
            " with --rename OLD=NEW."
        )
    return name if is_bare(name, dialect) else quoted(name, dialect)


def quoted(name: str, dialect: Dialect) -> str:
    """Return the name in the engine's quotes, with any quote inside it escaped."""
    names = dialect.names
    opening, closing = names.quotes[0], names.quotes[1]
    if names.take_backslashes:
        # A name is then escaped as a string is.
        inside_quotes = dialect.text.literal(name)[1:-1]
        escaped = inside_quotes.replace(closing, "\\" + closing)
        return opening + escaped + closing
    return opening + name.replace(closing, closing * 2) + closing


def table_parts(name: str, dialect: Dialect, style: Style) -> list[str]:
    """Split a name such as `shop.orders` at its dots, and return each piece as SQL."""
    # --column-case holds for a table too, if it is the case that the engine gives names.
    if style.column_case == dialect.names.folds_to:
        name = in_column_case(name, style)
    return [written(part, dialect) for part in name.split(".")]


def unused_name(name: str, taken: Iterable[str]) -> str:
    """Return the name, with underscores after it until it is none of those taken."""
    lowered = {other.lower() for other in taken}
    while name.lower() in lowered:
        name += "_"
    return name


def check_distinct(names: Iterable[tuple[str, str]], dialect: Dialect) -> None:
    """Raise an error if two names are equal once the engine has folded and cut them.

    `names` pairs each name with the flag that would change it, for the message.
    """
    seen: dict[bytes, str] = {}
    for name, flag in names:
        folded = name.lower() if dialect.names.ignore_case else name
        key = folded.encode()[: dialect.names.max_bytes]
        if key in seen:
            raise Id3genError(
                f"{dialect.title} cannot tell the columns {seen[key]!r} and {name!r}"
                f" apart. Change one with {flag}."
            )
        seen[key] = name


# Reserved words. Those of the standard that many engines reserve are quoted on all.
_SHARED = """
    all alter and any array as asc authorization between both by case cast check collate
    column constraint create cross current current_date current_time current_timestamp
    current_user default delete desc distinct drop else end escape except exists false
    fetch for foreign from full grant group having in inner insert intersect into is
    join lateral leading left like limit localtime localtimestamp natural not null of
    offset on or order outer primary qualify references returning revoke right select
    session_user set some table tablesample then to trailing trigger true union unique
    update user using values when where window with
    """
_OWN = {
    "sqlite": """
        add autoincrement commit deferrable index isnull nothing notnull raise
        transaction
        """,
    "duckdb": """
        analyse analyze anti asof asymmetric at binary collation columns concurrently
        current_catalog current_role current_schema deferrable describe do freeze
        generated glob ilike initially isnull lambda map notnull only overlaps pivot
        pivot_longer pivot_wider placing positional semi show similar struct summarize
        symmetric try_cast tuple unpack unpivot variadic verbose
        """,
    "postgres": """
        analyse analyze asymmetric binary collation concurrently current_catalog
        current_role current_schema deferrable do freeze ilike initially isnull notnull
        only overlaps placing similar symmetric variadic verbose
        """,
    "mysql": """
        accessible add analyze asensitive before bigint binary blob call cascade change
        char character condition continue convert cube cume_dist current_role cursor
        database databases day_hour day_microsecond day_minute day_second dec decimal
        declare delayed delete_domain_id dense_rank describe deterministic distinctrow
        div do_domain_ids double dual each elseif empty enclosed escaped exit explain
        external first_value float float4 float8 force fulltext function generated get
        grouping groups high_priority hour_microsecond hour_minute hour_second if ignore
        ignore_domain_ids index infile inout insensitive int int1 int2 int3 int4 int8
        integer interval io_after_gtids io_before_gtids iterate json_table key keys kill
        lag last_value lead leave library linear lines load lock long longblob longtext
        loop low_priority manual master_demote_to_replica master_demote_to_slave
        master_ssl_verify_server_cert match maxvalue mediumblob mediumint mediumtext
        middleint minute_microsecond minute_second mod modifies no_write_to_binlog
        nth_value ntile numeric optimize optimizer_costs option optionally out outfile
        over page_checksum parallel parse_vcol_expr partition percent_rank portion
        precision procedure purge range rank read read_write reads real recursive
        ref_system_id regexp release rename repeat replace require resignal restrict
        return rlike row row_number rows schema schemas second_microsecond sensitive
        separator sets show signal smallint spatial specific sql sql_big_result
        sql_calc_found_rows sql_small_result sqlexception sqlstate sqlwarning ssl
        starting stats_auto_recalc stats_persistent stats_sample_pages stored
        straight_join system terminated tinyblob tinyint tinytext undo unlock unsigned
        usage use utc_date utc_time utc_timestamp varbinary varchar varcharacter varying
        virtual while write xor year_month zerofill
        """,
    "spark": """
        anti call collation current_path execute filter interval minus only overlaps
        recursive semi sql time unknown
        """,
    "clickhouse": """
        final format global inf infinity interval nan prewhere sample settings top
        """,
    "sqlserver": """
        add backup begin break browse bulk cascade checkpoint close clustered coalesce
        commit compute contains containstable continue convert cursor database dbcc
        deallocate declare deny disk distributed double dump errlvl exec execute exit
        external file fillfactor freetext freetexttable function goto holdlock identity
        identity_insert identitycol if index key kill lineno load merge national nocheck
        nonclustered nullif off offsets open opendatasource openquery openrowset openxml
        option over percent pivot plan precision print proc procedure public raiserror
        read readtext reconfigure replication restore restrict return revert rollback
        rowcount rowguidcol rule save schema securityaudit setuser shutdown statistics
        system_user textsize top tran transaction truncate try_convert tsequal unpivot
        updatetext use varying view waitfor while writetext
        """,
    "oracle": """
        access audit char cluster comment compress connect date decimal exclusive file
        float identified index initial integer level lock long maxextents minus mlslabel
        mode modify nocompress nowait number offline online option pctfree prior public
        raw rename resource row rowid rownum rows session share size smallint start
        successful synonym sysdate systimestamp uid validate varchar varchar2 view
        whenever
        """,
    "bigquery": """
        assert_rows_modified at contains cube current_datetime define enum exclude
        extract following graph_table grouping groups hash if ignore interval lookup
        merge new no nulls over partition preceding proto range recursive respect rollup
        rows struct treat unbounded unnest within
        """,
    "snowflake": """
        account asof connect connection database following gscluster ilike increment
        issue match_condition minus organization regexp rlike row rows sample schema
        start try_cast view whenever
        """,
}


def reserved_in(*dialects: str) -> frozenset[str]:
    """Return the words that any of these dialects reserves."""
    return frozenset(" ".join([_SHARED, *(_OWN[name] for name in dialects)]).split())
