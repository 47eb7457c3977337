"""Database servers for the tests. Each listens on a socket in its folder, or on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from glob import glob
from pathlib import Path

from support import absent, need_module, need_tool

IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0
PASSWORD = "s3cret-word"
SPARK_SERVER = "org.apache.spark.sql.connect.service.SparkConnectServer"


@contextmanager
def _folder():
    # pytest's own folders have paths too long for a socket.
    with tempfile.TemporaryDirectory(prefix="id3gen-db-") as folder:
        yield Path(folder)


@contextmanager
def _serving(command, connect, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet, **options) as server:
        try:
            deadline = time.monotonic() + 90
            while True:
                try:
                    connection = connect()
                    break
                except Exception:
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise
                    time.sleep(0.1)
            with connection:
                yield connection
        finally:
            server.terminate()


def postgres():
    psycopg = need_module("psycopg")
    found = shutil.which("initdb") or max(
        glob("/usr/lib/postgresql/*/bin/initdb"), default=""
    )
    programs = Path(found or absent("PostgreSQL is not installed")).parent
    user = {"user": "nobody"} if IS_ROOT else {}
    with _folder() as folder:
        if IS_ROOT:
            shutil.chown(folder, "nobody")
        data = ["-D", folder / "data"]
        initialise = [programs / "initdb", *data, "-A", "trust", "-U", "tester", "-N"]
        initialise += ["-E", "UTF8", "--locale=C"]
        subprocess.run(initialise, check=True, capture_output=True, cwd=folder, **user)
        start = [programs / "postgres", *data, "-k", folder, "-h", "", "-F"]
        url = f"postgresql://tester:{PASSWORD}@/postgres?host={folder}"
        with _serving(start, lambda: psycopg.connect(url), cwd=folder, **user):
            yield url


def mariadb():
    server, install = need_tool("mariadbd"), need_tool("mariadb-install-db")
    flags = ["--auth-root-authentication-method=normal", "--skip-test-db"]
    yield from _mysql_family(server, [install, "--no-defaults", *flags], [])


def mysql():
    # Debian's mysqld is MariaDB, so MySQL itself is named by a variable.
    server = os.environ.get("ID3GEN_TEST_MYSQLD") or absent(
        "ID3GEN_TEST_MYSQLD is not set"
    )
    initialise = [server, "--no-defaults", "--initialize-insecure"]
    yield from _mysql_family(server, initialise, ["--mysqlx=OFF"])


def _mysql_family(server, initialise, flags):
    pymysql = need_module("pymysql")
    with _folder() as folder:
        common = [f"--datadir={folder}/data"]
        if IS_ROOT:
            common.append("--user=root")
        subprocess.run(initialise + common, check=True, capture_output=True)
        address = f"{folder}/socket"
        start = [server, "--no-defaults", *common, *flags, "--skip-networking"]
        start += [f"--socket={address}", f"--pid-file={folder}/pid"]

        def connect():
            return pymysql.connect(unix_socket=address, user="root")

        with _serving(start, connect) as connection:
            connection.cursor().execute("CREATE DATABASE test CHARACTER SET utf8mb4")
            yield f"mysql://root@/test?unix_socket={address}"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def spark(cores=1, memory="1g"):
    """A Spark Connect server."""
    home = Path(need_module("pyspark").__file__).parent
    need_module("grpc"), need_tool("java")
    port = free_port()
    with _folder() as folder:
        settings = {
            "connect.grpc.binding.address": "127.0.0.1",
            "connect.grpc.binding.port": port,
            "driver.bindAddress": "127.0.0.1",
            "driver.host": "127.0.0.1",
            "driver.memory": memory,
            "local.dir": folder,
            "master": f"local[{cores}]",
            "sql.shuffle.partitions": cores,
            "ui.enabled": "false",
        }
        start = [home / "bin/spark-submit", "--class", SPARK_SERVER]
        start += [f"--conf=spark.{name}={value}" for name, value in settings.items()]
        variables = {
            "SPARK_HOME": str(home),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "PYSPARK_PYTHON": sys.executable,
        }

        def connect():
            return socket.create_connection(("127.0.0.1", port))

        with _serving(start, connect, cwd=folder, env=os.environ | variables):
            yield f"sc://127.0.0.1:{port}"


@contextmanager
def writer(url):
    """A function that runs a statement and keeps its changes."""
    scheme, _, rest = url.partition("://")
    if scheme == "sc":
        session = need_module("pyspark.sql.connect.session").SparkSession(url)
        with closing(session.client):
            yield session.sql
    elif scheme in ("sqlite", "duckdb"):
        driver = need_module("sqlite3" if scheme == "sqlite" else scheme)
        with closing(driver.connect(rest[1:])) as connection:
            yield connection.execute
            connection.commit()
    else:
        driver = {"postgresql": "psycopg", "mysql": "pymysql"}[scheme]
        engine = need_module("sqlalchemy").create_engine(f"{scheme}+{driver}://{rest}")
        with closing(engine.raw_connection()) as connection:
            yield connection.cursor().execute
            connection.commit()
        engine.dispose()
