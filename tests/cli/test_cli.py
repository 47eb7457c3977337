import os
import select
import sqlite3
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
from support import CHURN, TENNIS

import id3gen
from id3gen.cli import COMMANDS, main
from id3gen.errors import percent
from id3gen.targets.registry import TARGETS

ID3GEN = [sys.executable, "-m", "id3gen"]


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_has_an_example(cli, command):
    assert "Example" in cli(*command.split(), "--help").stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_a_screen_and_help_all_has_every_flag(cli, command):
    assert len(cli(command, "--help").stdout.splitlines()) <= 24
    everything = cli(command, "--help-all").stdout
    for flag in main.get_command(None, command).params:
        assert flag.param_type_name == "argument" or flag.opts[0] in everything


def test_a_sheet_takes_its_column_types_from_a_database(cli, save):
    with sqlite3.connect("shop.db") as database:
        database.execute("CREATE TABLE orders (zone TEXT, kg REAL)")
    sheet = save("zone,kg,fee / EU,<=5,4.5 / EU,*,9.5 / *,*,20")
    flags = "--db", "sqlite:///shop.db", "--table", "orders"
    cli("train", sheet, "-o", "m.json")
    assert (
        cli("compile", sheet, *flags).stdout == cli("compile", "m.json", *flags).stdout
    )


def test_the_api_refuses_what_the_command_does():
    with pytest.raises(id3gen.Id3genError, match="--max-leaves takes a whole number"):
        id3gen.train(TENNIS, max_leaves=2.9)
    with pytest.raises(id3gen.Id3genError, match="takes the place of --target"):
        id3gen.compile(id3gen.train(TENNIS), "sql", template="any.j2")


def test_version(cli):
    assert cli("--version").stdout == f"id3gen {id3gen.__version__}\n"


def test_the_artifact_alone_goes_to_stdout_and_a_summary_to_stderr(cli):
    result = cli("compile", CHURN, "--target", "sql")
    assert result.stdout == id3gen.compile(id3gen.train(CHURN), target="sql")
    assert len(result.stderr.splitlines()) <= 6
    for part in (
        "'churn'",
        "240 rows",
        "'contract'",
        "id3gen evaluate",
        f"{id3gen.train(CHURN).n_leaves} leaves",
        "--dialect",
        "Training accuracy",
    ):
        assert part in result.stderr
    assert "'customer_id' (an identifier)" in result.stderr


def test_the_page_is_cross_validated_only_when_there_is_data(cli):
    cli("train", CHURN, "-o", "model.json")
    accuracy = percent(id3gen.evaluate(CHURN).accuracy)
    assert accuracy in cli("compile", CHURN, "-t", "html").stdout
    assert accuracy not in cli("compile", "model.json", "-t", "html").stdout


@pytest.mark.parametrize("target", [name for name in TARGETS if name != "html"])
def test_a_saved_model_compiles_as_its_data_does(cli, target):
    cli("train", CHURN, "-o", "model.json")
    assert (
        cli("compile", "model.json", "-t", target).stdout
        == cli("compile", CHURN, "-t", target).stdout
    )


def test_the_same_bytes_whatever_the_hash_seed_locale_or_path(tmp_path):
    outputs = []
    for seed, locale in (("1", "C"), ("2", "de_DE.UTF-8")):
        folder = tmp_path / f"run {seed}"
        folder.mkdir()
        (folder / "data.csv").write_bytes(
            CHURN.read_bytes().replace(b"monthly,", "月,".encode())
        )
        environment = os.environ | {
            "PYTHONHASHSEED": seed,
            "LC_ALL": locale,
            "PYTHONUTF8": "0",
        }
        command = [
            *ID3GEN,
            "compile",
            folder / "data.csv",
            "--method",
            "classic",
            "--max-depth",
            "3",
        ]
        options = {"cwd": folder, "env": environment, "stderr": subprocess.DEVNULL}
        printed = subprocess.check_output(
            [*command, "-t", "rules", "--short"], **options
        )
        subprocess.check_call(
            [*command, "-o", "out", *(f"-t{name}" for name in TARGETS)], **options
        )
        outputs.append(
            (printed, {p.name: p.read_bytes() for p in (folder / "out").iterdir()})
        )
    assert outputs[0] == outputs[1]
    assert "月".encode() in outputs[0][0] and len(outputs[0][1]) == len(TARGETS)


def test_a_files_name_implies_its_target(cli, tmp_path):
    cli("compile", TENNIS, "-o", "model.go")
    cli("compile", TENNIS, "-o", "Tennis.java")
    assert "package model" in (tmp_path / "model.go").read_text()
    assert "class Tennis" in (tmp_path / "Tennis.java").read_text()


def test_check(cli, tmp_path):
    assert (
        "out of date"
        in cli("compile", TENNIS, "-o", "m.sql", "--check", status=1).stderr
    )
    assert not (tmp_path / "m.sql").exists()
    cli("compile", TENNIS, "-o", "m.sql")
    cli("compile", TENNIS, "-o", "m.sql", "--check")
    cli("compile", TENNIS, "-o", "m.sql", "--check", "--max-depth", "1", status=1)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["compile", TENNIS, "--target", "play"], "use --label"),
        (["compile", TENNIS, "--label", "Play"], "Did you mean 'play'?"),
        (["compile", TENNIS, "--ignore", "zzz"], "Choose from 'outlook'"),
        (
            ["compile", TENNIS, "--label", "play", "--ignore", "play"],
            "both --label and --ignore",
        ),
        (["compile", TENNIS, "--number", "outlook"], "line 2, column 'outlook'"),
        (["compile", TENNIS, "--max-leaves", "0"], "--max-leaves must be 1 or more"),
        (["compile", TENNIS, "--encoding", "nope"], "not a known encoding"),
        (["compile", TENNIS, "-t", "sql", "-t", "go"], "-o FOLDER"),
        (["compile", TENNIS, "-o", "m.json"], "id3gen train"),
        (["compile", TENNIS, "-o", "nowhere/m.py"], "Cannot write nowhere/m.py"),
        (["compile", TENNIS, "-o", "m.png"], "dot -Tpng"),
        (["compile", TENNIS, "-t", "js"], "Did you mean 'javascript'"),
        (["train", TENNIS, "--target", "play"], "--label"),
        (["compile", "nowhere.csv"], "Cannot read nowhere.csv"),
        (["compile", "."], "Cannot read ."),
        (["compile"], "Give either a data file"),
        (["compile", "m.json", "--max-depth", "2"], "--max-depth does not apply"),
        (["evaluate", "m.json"], "MODEL and then DATA"),
        (["predict", TENNIS, TENNIS], "not an id3gen model"),
    ],
)
def test_mistakes(cli, arguments, message):
    result = cli(*arguments, status=2)
    assert message in result.stderr and result.stdout == ""


def test_an_input_is_never_overwritten(cli, save, tmp_path):
    data = save("c,y / p,a / q,b")
    (tmp_path / "link.txt").symlink_to(data)
    cli("train", data, "-o", "m.json")
    for command in (["compile", data], ["train", data], ["predict", "m.json", data]):
        assert "is an input" in cli(*command, "-o", "link.txt", status=2).stderr
    like = "compile", data, "--like", "m.json", "-t", "python", "-o", "m.json"
    assert "is an input" in cli(*like, status=2).stderr
    assert data.read_text() == "c,y\np,a\nq,b\n"


def test_a_failed_write_leaves_the_old_file_and_no_other(cli, save, tmp_path):
    cli("train", save("x,y / 1,a / 2,b"), "-o", "m.json")
    kept, data = save("kept", "out.csv"), save("x / abc")
    before = set(tmp_path.iterdir())
    cli("predict", "m.json", data, "-o", kept, status=2)
    assert kept.read_text() == "kept\n" and set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    "arguments, unwanted",
    [
        (["--help"], {"pandas", "numpy", "jinja2"}),
        (
            ["compile", "m.json", "-t", "sql"],
            {"pandas", "numpy", "id3gen.targets.code"},
        ),
        (["compile", CHURN, "-t", "sql"], {"pandas"}),
        (["predict", "m.json", CHURN], {"pandas"}),
    ],
)
def test_heavy_imports_wait_until_needed(cli, arguments, unwanted):
    cli("train", CHURN, "-o", "m.json")
    command = [sys.executable, "-X", "importtime", "-m", "id3gen", *map(str, arguments)]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("| ")[2].strip() for line in report.splitlines()}
    assert "click" in imported and not unwanted & imported


def test_slow_work_shows_a_bar_on_a_terminal():
    reader, terminal = pytest.importorskip("pty").openpty()
    command = [*ID3GEN, "train", "-"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": terminal}
    with subprocess.Popen(
        command, env=os.environ | {"TERM": "xterm"}, **pipes
    ) as process:
        os.close(terminal)
        shown = b""
        while b"Training" not in shown and select.select([reader], [], [], 30)[0]:
            shown += os.read(
                reader, 1024
            )  # The input is held back until the bar shows.
        process.communicate(TENNIS.read_bytes())
    os.close(reader)
    assert b"Training" in shown and process.returncode == 0


def test_a_flag_that_takes_one_value_refuses_two(cli):
    labels = ["--label", "outlook", "--label", "play"]
    assert "--label takes one value" in cli("train", TENNIS, *labels, status=2).stderr


def test_a_url_in_place_of_a_file_keeps_its_password(cli):
    cli("train", TENNIS, "-o", "m.json")
    url = "postgresql://me:s3cret@host/shop"
    for arguments in (["m.json", url], [url, TENNIS], ["m.json", TENNIS, url]):
        assert "s3cret" not in cli("predict", *arguments, status=2).output


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's devices")
def test_a_full_disk_gets_one_message():
    with open("/dev/full", "wb") as full:
        done = subprocess.run(
            [*ID3GEN, "train", TENNIS], stdout=full, stderr=subprocess.PIPE, check=False
        )
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's devices")
def test_dev_stdout_adds_to_a_log(save):
    log = save("kept", "log")
    with log.open("ab") as file:
        subprocess.check_call(
            [*ID3GEN, "train", TENNIS, "-o", "/dev/stdout"], stdout=file
        )
    assert log.read_text().startswith("kept\n{")


@pytest.mark.skipif(os.name != "posix", reason="uses signals")
def test_being_terminated_leaves_no_stray_file(cli, tmp_path):
    cli("train", TENNIS, "-o", "m.json")
    command = [*ID3GEN, "predict", "m.json", "-", "-o", "out.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        while len(list(tmp_path.iterdir())) < 2 and process.poll() is None:
            time.sleep(0.02)
        process.terminate()
        process.wait()
    assert [path.name for path in tmp_path.iterdir()] == ["m.json"]


def test_a_star_stays_a_star_on_windows(cli, save, monkeypatch):
    save("c,y / p,a / *,b", "data.csv")
    words = ["id3gen", "train", "data.csv", "--missing", "*", "-o", "m.json"]
    monkeypatch.setattr(sys, "argv", words)
    monkeypatch.setattr("click.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    main(standalone_mode=False)
    assert id3gen.load("m.json").columns[0].missing == ("*",)
