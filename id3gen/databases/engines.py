"""The engines that id3gen can connect to or start, by the name of their dialect."""

from id3gen.databases import bigquery, clickhouse, spark
from id3gen.databases.duckdb import DuckDB
from id3gen.databases.mysql import MySQL
from id3gen.databases.postgres import Postgres
from id3gen.databases.sqlite import SQLite

ENGINES = {
    engine.dialect: engine for engine in (SQLite, DuckDB, Postgres, MySQL, spark.Spark)
}
"""Those that a URL can name."""

LOCAL_RUNNERS = {
    "bigquery": bigquery.local_runner,
    "clickhouse": clickhouse.local_runner,
    "spark": spark.local_runner,
}
"""Those that a library runs on this machine, with no URL."""
