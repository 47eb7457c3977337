"""ClickHouse, which runs in this process through chDB. It only checks SQL."""

from pathlib import Path
from tempfile import TemporaryDirectory

from id3gen.databases.database import ResultRows
from id3gen.databases.scratch import Scratch, SqlRunner, with_table
from id3gen.errors import ArtifactFailed, import_extra
from id3gen.targets.sql.dialects import DIALECTS


def local_runner() -> SqlRunner:
    """Return a function that runs SQL in chDB, or raise if that is not installed."""
    import_extra("chdb", "clickhouse")
    return _run_locally


def _run_locally(table: Scratch, select: str) -> ResultRows:
    """Run a SELECT in chDB on the table, which it reads from a temporary Arrow file."""
    import chdb
    import pyarrow as pa

    with TemporaryDirectory(prefix="id3gen-") as folder:
        path, rows = Path(folder, "rows.arrow"), table.as_arrow()
        with pa.ipc.new_file(path, rows.schema) as file:
            file.write_table(rows)

        name = DIALECTS["clickhouse"].text.literal(str(path))
        query = with_table(f"SELECT * FROM file({name}, Arrow)", select)
        # Else timestamps, which Arrow gives with no zone, move to the machine's.
        query += " SETTINGS session_timezone='UTC'"
        try:
            result = chdb.query(query, "ArrowTable")
        except RuntimeError as error:
            raise ArtifactFailed(str(error)[:500]) from error
    return list(zip(*(column.to_pylist() for column in result.columns)))
