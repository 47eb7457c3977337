import gc
import os
from pathlib import Path

import pytest
import servers
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from id3gen.cli import main

# npm installs TypeScript's compiler here, and verify looks for it on the path.
os.environ["PATH"] += os.pathsep + str(Path(__file__).parent / "node_modules/.bin")
# Java and R would spend longer on optimising the tests' code than on running it.
os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
os.environ["R_ENABLE_JIT"] = "0"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("long", settings.get_profile("seeded"), max_examples=1000)
settings.load_profile("seeded")

SLOW_TO_START = {*"bigquery browser clickhouse mariadb mysql postgres spark".split()}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep each slow engine's tests in one process, and the others with their file's.

    A test names its engine as a fixture, or as a parameter.
    """
    for item in items:
        given = item.callspec.params.values() if hasattr(item, "callspec") else ()
        names = {*item.fixturenames, *(v for v in given if type(v) is str)}
        engines = SLOW_TO_START & names
        if engines:
            item.add_marker("slow")
        item.add_marker(pytest.mark.xdist_group(min(engines, default=item.path.stem)))


def pytest_collection_finish():
    """Spare the garbage collector from walking every imported library again and again."""
    gc.freeze()


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs id3gen in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, given=None):
        words = [str(argument) for argument in arguments]
        result = CliRunner().invoke(main, words, given, catch_exceptions=False)
        assert status in (None, result.exit_code), result.output
        return result

    return run


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes to a file. In text, ` / ` parts the rows."""

    def write(content, name="data.csv"):
        if isinstance(content, str):
            content = (content.replace(" / ", "\n") + "\n").encode()
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def postgres():
    yield from servers.postgres()


@pytest.fixture(scope="session")
def mariadb():
    yield from servers.mariadb()


@pytest.fixture(scope="session")
def mysql():
    yield from servers.mysql()


@pytest.fixture(scope="session")
def spark():
    yield from servers.spark()
