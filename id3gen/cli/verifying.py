"""`id3gen verify`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from id3gen.cli import console, flags, sources
from id3gen.errors import Id3genError, counted
from id3gen.files import read_text
from id3gen.options import Style

if TYPE_CHECKING:
    from id3gen.verify.report import Report


@click.command(cls=flags.Command)
@click.argument("source", required=False)
@flags.flag(
    "-t",
    "--target",
    "targets",
    metavar="NAME",
    multiple=True,
    help="Run only this. Repeatable.",
)
@flags.flag(
    "--artifact", metavar="FILE", help="Run this file in place of a fresh artifact."
)
@flags.flag(
    "--table", "live_table", metavar="TABLE", help="Compare on this table of --db."
)
@flags.of(Style, without=("template", "table", "keep", "alias", "view", "dbt"))
@flags.training
def verify(
    source: str | None,
    targets: tuple[str, ...],
    artifact: str | None,
    live_table: str | None,
    **rest: Any,
) -> None:
    """Run the artifacts, and check that they give the tree's answers.

    The rows are made from the tree, to reach every leaf and to try every test at its
    edges. With --db, the SQL runs on that database.

    \b
    Examples:
      id3gen verify data.csv
      id3gen verify model.json --artifact churn.sql
      id3gen verify model.json --db postgresql://me@localhost/shop --table customers
    """
    from id3gen.targets import registry
    from id3gen.verify.edits import edit_rows, new_texts
    from id3gen.verify.verifier import RUNNABLE, Verifier

    style = Style.take(rest)
    url = rest["db"] if source is None else rest.pop("db")
    if live_table and not url:
        raise Id3genError("--table names a table of a database, so it needs --db URL.")
    if artifact and not targets:
        targets = tuple(filter(None, [registry.target_of_file(artifact)]))
    if artifact and len(targets) != 1:
        raise Id3genError(f"Say what {artifact} is, with one --target.")
    asked = targets or (("sql",) if url or style.dialect else ())
    if url and "sql" not in asked:
        raise Id3genError("--db is where the SQL runs, so it goes with --target sql.")
    styles = registry.styles_for(asked or RUNNABLE, style)
    if url:
        styles["sql"] = sources.with_database_dialect(styles["sql"], url)
    text = read_text(artifact) if artifact else None

    model, job, _ = sources.tree_from(source, rest)
    rows = (
        edit_rows(model, text, new_texts(text, ""), {c.name for c in model.columns})
        if text
        else []
    )
    if job is not None:
        from id3gen.verify.data_rows import data_rows

        rows += data_rows(model, job.table)
    verifier, failed = Verifier(model, rows), False
    for target, own in styles.items():
        with console.progress_bar(f"Running {target}"):
            if target == "sql" and live_table:
                reports = [verifier.check_table(own, text, url, live_table)]
            else:
                reports = verifier.check(target, own, text, url)
        for report in reports:
            console.write(
                "".join(f"{line}\n" for line in _lines(report, len(model.rules)))
            )
        ran = [report for report in reports if not report.not_run]
        failed |= not all(report.passed for report in ran) or bool(asked and not ran)
    raise SystemExit(1 if failed else 0)


def _lines(report: "Report", leaves: int) -> Iterator[str]:
    title = f"{report.title:<24} "
    if report.not_run:
        yield f"{title}not run: {report.not_run}"
    elif report.failure:
        yield f"{title}FAILED to run: {report.failure}"
    else:
        yield (
            f"{title}{'ok' if report.passed else 'FAILED'}: {counted(report.rows, 'row')},"
            f" {len(report.leaves):,} of {counted(leaves, 'leaf', 'leaves')},"
            f" {counted(report.disagreements, 'disagreement')}"
        )
    for row, expected, got in report.examples:
        yield f"  row {row!r}"
        yield f"    the tree gives {expected!r}, and the artifact {got!r}"
    yield from (f"  Note: {note}" for note in report.notes)
