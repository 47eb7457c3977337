"""The commands and code in the docs run, and the docs cover the whole product."""

import re
import shlex
import shutil

import pytest
from support import EXAMPLES, ROOT

from id3gen.cli import COMMANDS, main
from id3gen.targets.registry import TARGETS
from id3gen.targets.sql.dialects import DIALECTS

PAGES = {
    path.relative_to(ROOT).as_posix().removeprefix("docs/"): path.read_text("utf-8")
    for path in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
}
RUNNABLE = re.compile(r"(?ms)^```(sh|python)\n(.*?)^```")


@pytest.mark.parametrize("page", [n for n in PAGES if RUNNABLE.search(PAGES[n])])
def test_commands_and_code_run(cli, tmp_path, page):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    for language, block in RUNNABLE.findall(PAGES[page]):
        if language == "python":
            exec(block, {})  # noqa: S102
            continue
        for command in re.findall(r"(?m)(?:^|bin/)id3gen (.*)", block):
            cli(*shlex.split(command), status=int(command.startswith("diff ")))


def test_each_command_target_and_dialect_has_one_entry():
    assert re.findall(r"(?m)^\| `([a-z]+) [A-Z\[]", PAGES["commands.md"]) == list(
        COMMANDS
    )
    targets = re.findall(r"(?m)^\| `(\w+)` \| `\.", "\n".join(PAGES.values()))
    assert sorted(targets) == sorted(TARGETS)
    assert re.findall(r"(?m)^\| `([a-z]+)` \|", PAGES["sql.md"]) == list(DIALECTS)


def test_every_flag_is_documented():
    flags = {
        o
        for name in COMMANDS
        for p in main.get_command(None, name).params
        for o in p.opts
        if o[:2] == "--"
    }
    assert flags <= set(re.findall(r"--[a-z-]+", "".join(PAGES.values())))


def test_links_lead_somewhere():
    for name, text in PAGES.items():
        folder = ROOT if name == "README.md" else (ROOT / "docs" / name).parent
        for path, anchor in re.findall(
            r"(?:\]\(|src=\")(?!http)([^)#\"]+)#?([^)\"]*)", text
        ):
            headings = re.findall(
                r"(?m)^#+ (.*)", (folder / path).read_text("utf-8", "ignore")
            )
            slugs = [
                re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
            ]
            assert anchor in ["", *slugs], (name, path, anchor)
