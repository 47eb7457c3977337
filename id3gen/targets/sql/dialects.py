"""The SQL dialects. Each says how SQL is written for one engine, such as PostgreSQL.

A dialect states only where it departs from the defaults. In its templates, `{x}` is the
operand. `PORTABLE` is used when no --dialect is given.
"""

from dataclasses import replace

from id3gen.errors import Id3genError, unknown
from id3gen.model.cells import NUMBER_PATTERN
from id3gen.model.column import Column
from id3gen.options import Style
from id3gen.targets.sql.dialect import (
    Booleans,
    ComparisonForm,
    Dates,
    Dialect,
    Limits,
    Names,
    Numbers,
    Text,
)
from id3gen.targets.sql.layout import case
from id3gen.targets.sql.literals import (
    backslashed,
    concatenating,
    mysql_string,
    postgres_string,
    sqlite_number,
)
from id3gen.targets.sql.names import reserved_in
from id3gen.targets.sql.storage import Storage, stored_as

_ANY_LETTERS = r"[^\W\d]\w*"
_FROM_MONDAY = tuple("0123456")
_BY_CASE = "CASE WHEN {x} THEN 1 END IS NULL"
_BITS = Booleans(
    literals=("0", "1"), tests=("{x} = 0", "{x} = 1"), is_not_true=_BY_CASE
)
_DROP_AND_CREATE = "DROP VIEW IF EXISTS {x};\nCREATE VIEW {x} AS"
_BY_TRIMMING = "LTRIM({x}, '{characters}') = ''"
_SQLITE_DEPTH = 9
"""Before 3.46, its parser takes 13 levels of CASE in a user's subquery. Readings need 4."""
_NAN_NOTE = "NULLIF makes NaN missing, where it would pass a > test."


def _without_nan(nan: str) -> ComparisonForm:
    """Return a comparison that makes NaN NULL, given the engine's literal for NaN."""
    return ComparisonForm(f"NULLIF({{x}}, {nan})", note=_NAN_NOTE)


_SQLITE_NOTE = "The casts make SQLite compare imported text as numbers."
_PORTABLE_NOTE = "Numbers are cast, as a column may hold imported text, blanks or NaN."

PORTABLE = Dialect(
    "SQLite, DuckDB or PostgreSQL",
    Names(
        reserved=reserved_in("sqlite", "duckdb", "postgres"),
        bare=_ANY_LETTERS,
        max_bytes=63,
        reads_unknown_as_string=True,
    ),
    # SQLite sorts numbers below all text, and the other two refuse the comparison.
    Text(
        cast="CAST({x} AS TEXT)",
        is_text="COALESCE({x}, '') >= ''",
        has_only=_BY_TRIMMING,
    ),
    Numbers(
        cast="CAST({x} AS FLOAT8)",
        try_cast=case(
            # Between a number's first and last digits there is at most an exponent's e.
            "WHEN RTRIM(LTRIM(LTRIM(LOWER({x}), '+-'), '.0123456789'), '0123456789')",
            "     NOT IN ('', 'e', 'e-', 'e+')",
            "  OR SUBSTR(LTRIM({x}, '+-.'), 1, 1) NOT BETWEEN '0' AND '9'",
            "  OR SUBSTR({x}, 2, 1) IN ('+', '-')",
            "  OR {x} LIKE '%.%.%' OR RTRIM({x}, 'eE+-') <> {x} THEN NULL",
            "WHEN {x} = CAST({cell} AS TEXT) THEN CAST({cell} AS FLOAT8)",
            "ELSE CAST({x} AS FLOAT8)",
        ),
        tries_only_digits=True,
        literal=sqlite_number,
        below=ComparisonForm(threshold="CAST({x} AS FLOAT8)", note=_PORTABLE_NOTE),
        above=ComparisonForm(
            "NULLIF(CAST({x} AS FLOAT8), 'NaN')",
            guard="{x} = CAST({x} AS FLOAT8)",
            note=_PORTABLE_NOTE,
        ),
        # DuckDB and PostgreSQL refuse to add to text, of which their casts take too much.
        is_bad_text="{x} <> CAST({x} + 0 AS FLOAT8)",
    ),
    Booleans(),
    Dates(
        from_iso="DATE(SUBSTR({x}, 1, 10))",
        hour_in="CAST(SUBSTR({x}, NULLIF(LENGTH({x}) - LENGTH(LTRIM({x}, REPLACE({x}, ':', ''))), LENGTH({x})) - 1, 2) AS INTEGER)",
        casts_text=False,
        # An older SQLite lets any month have 31 days.
        is_real_day=(
            "CAST({x} AS TEXT) = SUBSTR({text}, 1, 10)"
            "\n AND SUBSTR({text}, 6, 5)"
            " NOT IN ('02-30', '02-31', '04-31', '06-31', '09-31', '11-31')"
            "\n AND (SUBSTR({text}, 6, 5) <> '02-29'"
            "\n     OR CAST(SUBSTR({text}, 1, 4) AS INTEGER) % 4 = 0)"
        ),
        weekdays=_FROM_MONDAY,
        literal="'{x}'",
    ),
    Limits(depth=_SQLITE_DEPTH),
    create_view=_DROP_AND_CREATE,
    casts_quietly=True,
    has_correlated_steps=True,
    misread_elsewhere=r"[\\']|\$\{",
)

_SQLITE = Dialect(
    "SQLite",
    # An unknown name in double quotes would be read as a string.
    Names(reserved=reserved_in("sqlite"), bare=_ANY_LETTERS, quotes="``"),
    Text(
        cast="CAST({x} AS TEXT)",
        literal=concatenating("char({})"),
        exact="{x} COLLATE BINARY",
        functions_take_any_type=True,
        is_text="{x} >= ''",  # Text sorts above numbers. This is quicker than typeof.
        has_only=_BY_TRIMMING,
    ),
    Numbers(
        cast="CAST({x} AS REAL)",
        try_cast=case(
            "WHEN typeof({cell}) <> 'text' THEN {cell}",
            "WHEN {x} = CAST({x} AS NUMERIC) THEN CAST({x} AS REAL)",
        ),
        tries_only_digits=True,
        literal=sqlite_number,
        below=ComparisonForm(threshold="CAST({x} AS REAL)", note=_SQLITE_NOTE),
        above=ComparisonForm(
            "CAST({x} AS REAL)", guard="{x} = CAST({x} AS NUMERIC)", note=_SQLITE_NOTE
        ),
        typed_above=ComparisonForm(
            "{x} + 0",
            guard="{x} = {x} + 0",
            note="+ 0 keeps an imported blank from passing a > test.",
        ),
        guarded_types=("integer", "double"),
        reads_text=True,
        is_bad_text="{x} <> CAST({x} AS NUMERIC)",
        float_suffix="",
    ),
    Booleans(literals=("0", "1")),
    Dates(
        # DATE alone would move a time with an offset to UTC.
        from_iso="DATE(SUBSTR({x}, 1, 10))",
        hour_in="CAST(SUBSTR({x}, NULLIF(INSTR({x}, ':'), 0) - 2, 2) AS INTEGER)",
        casts_text=False,
        is_real_day="DATE({x}, '+0 days') = SUBSTR({text}, 1, 10)",
        weekday="strftime('%w', {x})",
        month="CAST(strftime('%m', {x}) AS INTEGER)",
        days_between="julianday({y}) - julianday({x})",
        weekdays=tuple(f"'{day}'" for day in "1234560"),
        literal="'{x}'",
    ),
    Limits(depth=_SQLITE_DEPTH),
    create_view=_DROP_AND_CREATE,
    casts_quietly=True,
    has_correlated_steps=True,
    fence="LIMIT -1 OFFSET 0",
)

_DUCKDB = Dialect(
    "DuckDB",
    Names(
        reserved=reserved_in("duckdb"),
        bare=_ANY_LETTERS,
        all_columns_except="* EXCLUDE {x}",
    ),
    Text(
        cast="{x}::TEXT",
        literal=concatenating("chr({})"),
        exact='{x} COLLATE "C"',
        is_text="typeof({x}) = 'VARCHAR'",
        matches="regexp_matches({x}, {pattern})",
        replace="regexp_replace({x}, {pattern}, '{to}')",
        group="\\{}",
    ),
    Numbers(
        cast="{x}::DOUBLE",
        try_cast="TRY_CAST({x} AS DOUBLE)",
        above=_without_nan("'NaN'::DOUBLE"),
        typed_above=_without_nan("'NaN'"),
        conversions={
            "float": "{x}::DOUBLE",  # Else the threshold is rounded to 32 bits.
            "boolean": "{x}::INTEGER",
            "interval": "epoch({x})",
        },
        prints_exactly=True,
    ),
    Booleans(from_words=("{x} = FALSE", "{x} = TRUE"), compares_with_one=True),
    Dates(
        from_iso="{x}::DATE",
        hour_in="TRY_CAST(regexp_extract({x}, '([0-9]+):', 1) AS INTEGER)",
        cast="{x}::DATE",
        weekday="strftime({x}, '%a')",
        month="month({x})",
        days_between="{y} - {x}",
        timestamp="{x}::TIMESTAMP",
        hour="hour({x})",
        is_infinite="NOT isfinite({x})",
        move_to_zone="timezone({zone}, {x}::TIMESTAMPTZ)",
    ),
    Limits(parts_per_step=20),  # It adds a large sum far more quickly in short steps.
    unmerged="MATERIALIZED ",
    has_correlated_steps=True,
)

_POSTGRES = Dialect(
    "PostgreSQL",
    Names(
        reserved=reserved_in("postgres"),
        bare=_ANY_LETTERS,
        folds_to="lower",
        ignore_case=False,
        max_bytes=63,
    ),
    Text(
        cast="{x}::text",
        literal=postgres_string,
        exact='{x} COLLATE "C"',
        is_text="pg_typeof({x})::text ~ 'text|char'",
        matches="{x} ~ {pattern}",
        replace="regexp_replace({x}, {pattern}, E'{to}')",
    ),
    Numbers(
        cast="{x}::float8",
        above=_without_nan("'NaN'::float8"),
        typed_above=_without_nan("'NaN'"),
        guarded_types=("double", "float", "decimal"),
        conversions={
            "money": "{x}::numeric",
            "boolean": "{x}::integer",
            "interval": "EXTRACT(EPOCH FROM {x})",
        },
        float_suffix="",
        prints_exactly=True,
        infinity="'Infinity'::float8",
    ),
    # Its cast to a boolean would also read `on`, `tr` and 2.
    Booleans(compares_with_one=True, as_text=("'false'", "'true'")),
    Dates(
        from_iso="{x}::date",
        hour_in="substring({x} FROM '([0-9]+):')::integer",
        cast="{x}::date",
        weekday="to_char({x}, 'Dy')",
        month="EXTRACT(MONTH FROM {x})",
        days_between="{y} - {x}",
        as_text="to_json({x}) #>> '{{}}'",
        timestamp="{x}::timestamp",
        hour="EXTRACT(HOUR FROM {x})",
        is_infinite="NOT isfinite({x})",
        move_to_zone="timezone({zone}, {x}::timestamptz)",
    ),
    has_correlated_steps=True,
    fence="OFFSET 0",
)

_MYSQL = Dialect(
    "MySQL or MariaDB",
    Names(reserved=reserved_in("mysql"), bare=r"[^\W\d_]\w*", quotes="``"),
    Text(
        cast="CONVERT({x} USING utf8mb4)",
        literal=mysql_string,
        exact="CAST({x} AS BINARY)",
        exact_ascii="CAST({x} AS BINARY)",
        is_text="CHARSET({x}) <> 'binary'",
        join=None,
        matches="{x} REGEXP {pattern}",
    ),
    Numbers(
        cast="CAST({x} AS DOUBLE)",
        try_cast=f"NULLIF(REGEXP_SUBSTR({{x}}, '^ *{NUMBER_PATTERN} *$'), '') + 0",
        below=ComparisonForm(
            "TRIM({x})",
            guard="{x} REGEXP '[0-9]'",
            note="TRIM reads an ENUM by its text, and REGEXP keeps a blank from being 0.",
        ),
        may_accept_bad_text=True,
    ),
    Booleans(as_text=("x'00'", "x'01'")),  # Of a BIT(1).
    Dates(
        # DATE alone would move a time with an offset to the session's zone, and MariaDB
        # would compare a blank as 0000-00-00.
        from_iso="DATE(LEFT({x}, 10) + INTERVAL 0 DAY)",
        hour_in="NULLIF(REGEXP_SUBSTR({x}, '[0-9]+(?=:)'), '')",
        casts_text=False,
        weekday="WEEKDAY({x})",
        month="MONTH({x})",
        days_between="DATEDIFF({y}, {x})",
        weekdays=_FROM_MONDAY,
        parse="IF({x} LIKE '____-%', {x}, STR_TO_DATE({x}, {codes}))",
        as_text="{x}",
        hour="HOUR({x})",
    ),
    casts_quietly=True,
    fence="LIMIT 18446744073709551615",
)

_SPARK = Dialect(
    "Spark",
    # Spark would put a variable's value in the place of ${...}.
    Names(reserved=reserved_in("spark"), quotes="``", forbidden="${"),
    Text(
        cast="CAST({x} AS STRING)",
        literal=backslashed("\\u{:04x}", also=r"\$(?=\{)"),
        takes_backslashes=True,
        is_text="typeof({x}) = 'string'",
        matches="{x} RLIKE {pattern}",
        replace="regexp_replace({x}, {pattern}, '{to}')",
        group="${}",
    ),
    Numbers(
        cast="CAST({x} AS DOUBLE)",
        try_cast="TRY_CAST({x} AS DOUBLE)",
        # Text would be cut to a whole threshold's type.
        below=ComparisonForm(threshold="{x}D"),
        above=ComparisonForm(
            "nanvl({x}, NULL)",
            note="nanvl makes NaN missing, where it would pass a > test.",
        ),
        typed_above=_without_nan("double('NaN')"),
        conversions={
            "float": "CAST({x} AS DOUBLE)",
            "boolean": "CAST({x} AS INT)",
            "interval": "CAST({x} + INTERVAL '0' SECOND AS DECIMAL(24, 6))",
        },
        may_accept_bad_text=True,  # Unless spark.sql.ansi.enabled is set.
    ),
    Booleans(compares_with_one=True),
    Dates(
        from_iso="TRY_CAST({x} AS DATE)",
        hour_in="TRY_CAST(regexp_extract({x}, '([0-9]+):') AS INT)",
        cast="TRY_CAST({x} AS DATE)",
        weekday="date_format({x}, 'E')",
        month="month({x})",
        days_between="datediff({y}, {x})",
        timestamp="TRY_CAST({x} AS TIMESTAMP_NTZ)",
        hour="hour({x})",
        move_to_zone="convert_timezone({zone}, CAST(TRY_CAST({x} AS TIMESTAMP) AS TIMESTAMP_NTZ))",
        is_instant="typeof({x}) = 'timestamp'",
    ),
    casts_quietly=True,
)

_CLICKHOUSE = Dialect(
    "ClickHouse",
    Names(
        reserved=reserved_in("clickhouse"),
        quotes="``",
        ignore_case=False,
        take_backslashes=True,
    ),
    Text(
        cast="toString({x})",
        literal=backslashed("\\x{:02x}"),
        takes_backslashes=True,
        is_text="toTypeName({x}) LIKE '%String%'",
        substring="substringUTF8",
        matches="match({x}, {pattern})",
        replace="replaceRegexpOne({x}, {pattern}, '{to}')",
    ),
    Numbers(
        cast="toFloat64({x})",
        try_cast="ifNull(accurateCastOrNull({x}, 'Float64'), toFloat64OrNull(trim(toString({x}))))",
        is_present="NOT isNaN({x})",
        float_suffix="",
    ),
    Booleans(compares_with_one=True, is_not_true=_BY_CASE),
    Dates(
        from_iso="toDate32OrNull(left({x}, 10))",
        hour_in="toInt32OrNull(extract({x}, '([0-9]+):'))",
        cast="toDate32({x})",
        casts_text=False,
        # It moves 30 February on into March.
        is_real_day="ifNull(toDayOfMonth({x}) = toInt32OrNull(extract({text}, '-[0-9]+-([0-9]+)')), 0)",
        weekday="formatDateTime({x}, '%a')",
        month="toMonth({x})",
        days_between="dateDiff('day', {x}, {y})",
        literal="'{x}'",
        timestamp="toDateTime64({x}, 0)",
        hour="toHour({x})",
    ),
    Limits(bytes=250_000),  # max_query_size is 256 KiB, for the whole query.
    create_view=_DROP_AND_CREATE,  # OR REPLACE would take the place of a table too.
    casts_quietly=True,  # In a Nullable column.
)

_SQLSERVER = Dialect(
    "SQL Server",
    Names(reserved=reserved_in("sqlserver"), quotes="[]"),
    Text(
        cast="CAST({x} AS NVARCHAR(MAX))",
        literal=concatenating("NCHAR({})", " + ", "N"),
        # Like every collation there it ignores trailing spaces, as CHAR(n) needs.
        exact="{x} COLLATE Latin1_General_BIN2",
        exact_ascii="{x} COLLATE Latin1_General_BIN2",
        # ISNULL gives '00' the column's type, and as a number it loses a zero.
        is_text="LEFT(ISNULL(NULLIF({x}, {x}), '00'), 2) = '00'",
        substring="SUBSTRING",
        join=" + ",
        has_only="{x} NOT LIKE '%[^{characters}]%'",
    ),
    Numbers(
        cast="CAST({x} AS FLOAT)",
        below=ComparisonForm(
            "CAST({x} AS FLOAT)",
            guard="LEN({x}) > 0",
            note="The casts compare text as numbers, and LEN keeps a blank from being 0.",
        ),
    ),
    _BITS,
    Dates(
        from_iso="CONVERT(DATE, LEFT({x}, 10), 23)",
        hour_in="CAST(SUBSTRING({x}, NULLIF(CHARINDEX(':', {x}), 0) - 2, 2) AS INT)",
        cast="CAST({x} AS DATE)",
        casts_text=False,  # A blank would be 1900-01-01.
        weekday="DATEDIFF(day, CAST('00010101' AS DATE), {x}) % 7",
        month="MONTH({x})",
        days_between="DATEDIFF(day, {x}, {y})",
        weekdays=_FROM_MONDAY,
        # Beside a DATETIME, bare text would be read in the order of the session's language.
        literal="CAST('{x}' AS DATE)",
        as_text="CONVERT(NVARCHAR(MAX), {x}, 126)",
        timestamp="CAST({x} AS DATETIME2)",
        hour="DATEPART(hour, {x})",
    ),
    # It takes ten levels of CASE, of which reading a column needs three. More operands
    # give error 8632, and steps do not help, as they are expanded first.
    Limits(depth=7, operands=65_535),
    create_view="CREATE OR ALTER VIEW {x} AS",
)

_ORACLE = Dialect(
    "Oracle",
    Names(
        reserved=reserved_in("oracle"),
        folds_to="upper",
        ignore_case=False,
        forbidden='"',
        all_columns="{x}.*",
    ),
    Text(
        cast="RTRIM({x})",  # TO_CHAR would keep the padding of a CHAR(n).
        # SQL*Plus would take & for the start of a variable.
        literal=concatenating("CHR({})", also="&"),
        # COLLATE needs extended string sizes. An NVARCHAR2's own bytes are UTF-16.
        exact="UTL_RAW.CAST_TO_RAW(TO_CHAR({x}))",
        exact_literal="UTL_RAW.CAST_TO_RAW(RTRIM({x}))",
        empty_is_null=True,
        is_text="REGEXP_LIKE(DUMP({x}), '^Typ=(1|96) ')",
        matches="REGEXP_LIKE({x}, {pattern})",
        replace="REGEXP_REPLACE({x}, {pattern}, '{to}')",
        group="\\{}",
    ),
    # Text with another decimal mark than the session's is an error.
    Numbers(cast="CAST({x} AS BINARY_DOUBLE)", above=_without_nan("BINARY_DOUBLE_NAN")),
    replace(_BITS, compares_with_one=True),
    Dates(
        from_iso="TO_DATE(SUBSTR({x}, 1, 10), 'FXYYYY-FMMM-DD')",
        hour_in="TO_NUMBER(REGEXP_SUBSTR({x}, '([0-9]+):', 1, 1, NULL, 1))",
        cast="TRUNC({x}, 'DD')",
        weekday="TO_CHAR({x}, 'Dy', 'NLS_DATE_LANGUAGE=English')",
        month="EXTRACT(MONTH FROM {x})",
        days_between="{y} - {x}",
        timestamp="CAST({x} AS TIMESTAMP)",
        hour="EXTRACT(HOUR FROM {x})",
        has_bare_dates=False,
    ),
    Limits(values=1_000),
)

_BIGQUERY = Dialect(
    "BigQuery",
    Names(
        reserved=reserved_in("bigquery"),
        quotes="``",
        take_backslashes=True,
        table_hides_column=True,
    ),
    Text(
        cast="CAST({x} AS STRING)",
        literal=backslashed("\\x{:02x}"),
        takes_backslashes=True,
        exact="COLLATE({x}, '')",
        is_text="TYPEOF({x}) = 'STRING'",
        matches="REGEXP_CONTAINS({x}, {pattern})",
        replace="REGEXP_REPLACE({x}, {pattern}, '{to}')",
    ),
    Numbers(
        cast="CAST({x} AS FLOAT64)",
        try_cast="SAFE_CAST({x} AS FLOAT64)",
        is_present="NOT IS_NAN({x})",
        prints_exactly=True,
        infinity="CAST('inf' AS FLOAT64)",
        float_suffix="",
    ),
    Booleans(as_text=("'false'", "'true'")),
    Dates(
        from_iso="CAST(SUBSTR({x}, 1, 10) AS DATE)",
        hour_in="CAST(REGEXP_EXTRACT({x}, '([0-9]+):') AS INT64)",
        cast="DATE(CAST({x} AS DATETIME))",  # A cast to DATE takes no text with a time.
        weekday="FORMAT_DATE('%a', {x})",
        month="EXTRACT(MONTH FROM {x})",
        days_between="DATE_DIFF({y}, {x}, DAY)",
        timestamp="CAST({x} AS DATETIME)",
        hour="EXTRACT(HOUR FROM {x})",
        move_to_zone="DATETIME(CAST({x} AS TIMESTAMP), {zone})",
    ),
    Limits(bytes=1_000_000, view_characters=256_000),
)

_SNOWFLAKE = Dialect(
    "Snowflake",
    Names(reserved=reserved_in("snowflake"), folds_to="upper", ignore_case=False),
    Text(
        cast="{x}::VARCHAR",
        literal=backslashed("\\x{:02x}"),
        takes_backslashes=True,
        exact="COLLATE({x}, '')",
        is_text="SYSTEM$TYPEOF({x}) LIKE 'VARCHAR%'",
        matches="REGEXP_LIKE({x}, {pattern})",
        replace="REGEXP_REPLACE({x}, {pattern}, '{to}')",
    ),
    Numbers(
        cast="{x}::DOUBLE",
        # Text would be rounded to the scale of a threshold that is not a float.
        below=ComparisonForm("{x}::DOUBLE"),
        above=ComparisonForm("NULLIF({x}::DOUBLE, 'NaN')", note=_NAN_NOTE),
        may_accept_bad_text=True,  # Such as `inf`.
    ),
    Booleans(as_text=("'false'", "'true'"), is_not_true=_BY_CASE),
    Dates(
        from_iso="TO_DATE(LEFT({x}, 10), 'YYYY-MM-DD')",
        hour_in="REGEXP_SUBSTR({x}, '([0-9]+):', 1, 1, 'e')::INTEGER",
        cast="{x}::DATE",
        weekday="DAYNAME({x})",
        month="MONTH({x})",
        days_between="DATEDIFF(day, {x}, {y})",
        timestamp="{x}::TIMESTAMP_NTZ",
        hour="HOUR({x})",
        move_to_zone="CONVERT_TIMEZONE({zone}, {x}::TIMESTAMP_TZ)::TIMESTAMP_NTZ",
    ),
    Limits(bytes=1_000_000),
    create_view="CREATE OR REPLACE VIEW {x} COPY GRANTS AS",
)

DIALECTS = {
    "sqlite": _SQLITE,
    "duckdb": _DUCKDB,
    "postgres": _POSTGRES,
    "mysql": _MYSQL,
    "spark": _SPARK,
    "clickhouse": _CLICKHOUSE,
    "sqlserver": _SQLSERVER,
    "oracle": _ORACLE,
    "bigquery": _BIGQUERY,
    "snowflake": _SNOWFLAKE,
}
_OTHER_NAMES = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "sqlserver"}
# Engines that have no dialect here, by the dialect that they were modelled on.
_RELATIVES = {
    "spark": "databricks",
    "postgres": "redshift cockroachdb greenplum",
    "mysql": "tidb oceanbase doris starrocks",
    "sqlserver": "tsql synapse fabric",
    "duckdb": "motherduck",
}
_UNRELATED = "athena db2 hana hive presto teradata trino vertica"


def dialect_name(given: str) -> str:
    """Return the key of `DIALECTS` that a user means, or raise and name the nearest."""
    name = _OTHER_NAMES.get(given.lower(), given.lower())
    if name in DIALECTS:
        return name
    for nearest, engines in _RELATIVES.items():
        if name in engines.split():
            raise Id3genError(
                f"There is no dialect {given!r}. The nearest is --dialect {nearest},"
                " which is not tested there."
            )
    if name in _UNRELATED.split():
        raise Id3genError(
            f"There is no dialect {given!r}. None of the others is near it."
        )
    raise unknown("dialect", given, DIALECTS)


def find_dialect(given: str | None) -> Dialect:
    return PORTABLE if given is None else DIALECTS[dialect_name(given)]


def storage_of(column: Column, style: Style) -> Storage:
    """Return the kind of type that the SQL may assume the column has.

    A type that was read from a database counts only in SQL for that same engine.
    """
    if style.trust_types:
        return "trusted"
    if style.untyped:
        return "any"
    declared = column.database_type
    if declared and style.dialect and declared.dialect == dialect_name(style.dialect):
        return stored_as(declared)
    return "unknown"
