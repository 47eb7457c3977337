"""SQL dialects, each a record of what its engine needs. `{x}` stands for a column."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from id3gen.errors import unknown
from id3gen.model.cells import NUMBER_PATTERN
from id3gen.targets.sql import literals as sql_literals


@dataclass(frozen=True)
class Dialect:
    title: str
    as_text: str
    """Any value as text."""
    exact: str = "{x}"
    """Text that compares by its characters alone, whatever its column's collation."""
    exact_literal: str = "{x}"
    """A literal to compare with that."""
    casts_all_text: bool = True
    """False where only a category that looks like a number can need `as_text`."""
    exact_by_default: bool = True
    """Whether a plain text column already compares exactly."""
    as_number: str = "{x}"
    """A column as a float64, or NULL. `{missing}` lists its markers, in lower case."""
    as_wide_number: str | None = None
    """The same, where a 64-bit integer would otherwise be compared unrounded."""
    as_flag: str | None = None
    """The same for a column of 0 and 1, where `as_number` would not take a boolean."""
    bits: tuple[str, str] | None = None
    """What false and true are as text in a column of single bits."""
    threshold: str = "{x}"
    not_above_all: str | None = None
    """Keeps out NaN or text that the engine sorts above every number."""
    is_present: str = "{x} IS NOT NULL"
    """Whether a number is there, in an engine that needs no `not_above_all`."""
    is_true: str = "{x}"
    is_false: str = "NOT {x}"
    string: Callable[[str], str] = sql_literals.standard
    number: Callable[[float], str] = sql_literals.number
    quotes: str = '""'
    names_take_backslashes: bool = False
    forbidden_in_names: str | None = None
    names_ignore_case: bool = True
    name_bytes: int = 1 << 20
    """Names are cut to this length without a word."""
    all_columns: str = "*"
    max_depth: int = 30
    max_terms: int = 900
    """Conditions joined by AND."""
    max_list: int = 10_000
    max_arms: int = 30_000
    max_bytes: int = 1 << 30
    other_engines_misread: bool = False
    """The text needs a cast that those engines reject."""

    def trusting(self) -> "Dialect":
        """The dialect for typed columns, in the engine's default collation."""
        bare = replace(
            self,
            as_number="{x}",
            as_wide_number=None,
            as_flag=None,
            threshold="{x}",
            not_above_all=None,
            is_present=Dialect.is_present,
        )
        if not self.exact_by_default:
            return bare
        return replace(bare, casts_all_text=False, exact="{x}", exact_literal="{x}")


_IF_PRESENT = "CASE WHEN lower(trim({x}::text)) NOT IN ({missing}) THEN "
_MATCHES = f"REGEXP '^ *{NUMBER_PATTERN} *$'"

PORTABLE = Dialect(
    "SQLite, DuckDB or PostgreSQL",
    as_text="CAST({x} AS TEXT)",
    casts_all_text=False,
    # The cast makes SQLite compare text as numbers. Its quotes stop MySQL and Spark.
    threshold='CAST({x} AS "float8")',
    as_wide_number='CAST({x} AS "float8")',
    not_above_all='{x} <= CAST(1.7976931348623157e308 AS "float8")',
    number=sql_literals.sqlite_number,
    name_bytes=63,
    max_depth=9,
    other_engines_misread=True,
)

DIALECTS = {
    "sqlite": Dialect(
        "SQLite",
        as_text="CAST({x} AS TEXT)",
        exact="{x} COLLATE BINARY",
        casts_all_text=False,
        threshold="CAST({x} AS REAL)",
        as_wide_number="CAST({x} AS REAL)",
        not_above_all="{x} <= CAST(9e999 AS REAL)",
        string=sql_literals.concatenating("char({})"),
        number=sql_literals.sqlite_number,
        quotes="``",  # An unknown name in double quotes would be read as a string.
        max_depth=9,
    ),
    "duckdb": Dialect(
        "DuckDB",
        as_text="{x}::TEXT",
        exact='{x} COLLATE "C"',
        as_number="TRY_CAST({x} AS DOUBLE)",
        not_above_all="NOT isnan({x})",
        string=sql_literals.concatenating("chr({})"),
    ),
    "postgres": Dialect(
        "PostgreSQL",
        as_text="{x}::text",
        exact='{x} COLLATE "C"',
        as_number=_IF_PRESENT + "{x}::float8 END",
        as_flag=_IF_PRESENT
        + "replace(replace({x}::text, 'true', '1'), 'false', '0')::float8 END",
        string=sql_literals.postgres,
        names_ignore_case=False,
        name_bytes=63,
    ),
    "mysql": Dialect(
        "MySQL or MariaDB",
        as_text="CONVERT({x} USING utf8mb4)",
        exact="CAST({x} AS BINARY)",
        exact_by_default=False,
        as_number=f"IF({{x}} {_MATCHES}, CAST({{x}} AS DOUBLE), NULL)",
        as_flag=(
            f"IF(HEX({{x}}) IN ('0', '1') OR CONVERT({{x}} USING utf8mb4) {_MATCHES},"
            " CAST({x} AS DOUBLE), NULL)"
        ),
        bits=("x'00'", "x'01'"),
        string=sql_literals.mysql,
        quotes="``",
    ),
    "spark": Dialect(
        "Spark",
        as_text="CAST({x} AS STRING)",
        as_number="TRY_CAST({x} AS DOUBLE)",
        not_above_all="{x} <> double('NaN')",  # isnan(NULL) would be false, not NULL.
        string=sql_literals.backslashed("\\u{:04x}", also="$"),
        quotes="``",
        forbidden_in_names="${",  # Spark would put a variable's value in its place.
    ),
    "clickhouse": Dialect(
        "ClickHouse",
        as_text="toString({x})",
        as_number=(
            "ifNull(accurateCastOrNull({x}, 'Float64'),"
            " toFloat64OrNull(trim(toString({x}))))"
        ),
        is_present="NOT isNaN({x})",
        string=sql_literals.backslashed("\\x{:02x}"),
        quotes="``",
        names_take_backslashes=True,
        names_ignore_case=False,
        max_bytes=250_000,  # max_query_size is 256 KiB, for the whole query.
    ),
    "sqlserver": Dialect(
        "SQL Server",
        as_text="CAST({x} AS NVARCHAR(MAX))",
        # Even a binary collation would ignore trailing spaces.
        exact="CAST({x} AS VARBINARY(MAX))",
        exact_literal="CAST({x} AS VARBINARY(MAX))",
        exact_by_default=False,
        as_number=(
            "CASE WHEN LOWER(TRIM(CAST({x} AS NVARCHAR(MAX)))) NOT IN ({missing})"
            " THEN CAST({x} AS FLOAT) END"
        ),
        is_true="{x} = 1",
        is_false="{x} = 0",
        string=sql_literals.concatenating("NCHAR({})", " + ", "N"),
        quotes="[]",
        max_depth=9,  # Ten levels of CASE, less the one in `as_number`.
    ),
    "oracle": Dialect(
        "Oracle",
        as_text="TO_CHAR({x})",
        # COLLATE is allowed only in databases with extended string sizes.
        exact="UTL_RAW.CAST_TO_RAW({x})",
        exact_literal="UTL_RAW.CAST_TO_RAW({x})",
        as_number="CAST({x} AS BINARY_DOUBLE DEFAULT NULL ON CONVERSION ERROR)",
        not_above_all="{x} <> BINARY_DOUBLE_NAN",
        is_true="{x} = 1",
        is_false="{x} = 0",
        # SQL*Plus would take & for the start of a variable.
        string=sql_literals.concatenating("CHR({})", also="&"),
        forbidden_in_names='"',
        names_ignore_case=False,
        all_columns="{x}.*",
        max_list=1_000,
    ),
    "bigquery": Dialect(
        "BigQuery",
        as_text="CAST({x} AS STRING)",
        exact="COLLATE({x}, '')",
        as_number="SAFE_CAST({x} AS FLOAT64)",
        is_present="NOT IS_NAN({x})",
        string=sql_literals.backslashed("\\x{:02x}"),
        quotes="``",
        names_take_backslashes=True,
        max_bytes=1_000_000,
    ),
    "snowflake": Dialect(
        "Snowflake",
        as_text="{x}::VARCHAR",
        exact="COLLATE({x}, '')",
        as_number="CASE WHEN LOWER(TRIM({x}::VARCHAR)) NOT IN ({missing}) THEN {x}::DOUBLE END",
        string=sql_literals.backslashed("\\x{:02x}"),
        names_ignore_case=False,
        max_bytes=1_000_000,
    ),
}

_OTHER_NAMES = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "sqlserver"}


def dialect_name(given: str) -> str:
    name = _OTHER_NAMES.get(given.lower(), given.lower())
    if name not in DIALECTS:
        raise unknown("dialect", given, DIALECTS)
    return name


def find_dialect(given: str | None) -> Dialect:
    return PORTABLE if given is None else DIALECTS[dialect_name(given)]
