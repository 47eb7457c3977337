"""`id3gen verify`, which runs generated code and compares its answers with the model's.

An *artifact* is such code, and a *plan* says which artifacts to run. A *written table* is
a sheet of rules, which is compiled and not learned, and so has no training `job`.
"""

from typing import TYPE_CHECKING, Any

import click

from id3gen.api import is_saved_model
from id3gen.cli import console, flags, sources
from id3gen.options import Reading, Style

if TYPE_CHECKING:
    from id3gen.verify.report import Report, Verification
    from id3gen.verify.verifier import VerificationPlan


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
@flags.flag(
    "--cases", metavar="FILE", help="Check against this table of inputs and answers."
)
@flags.of(Style, without=("template", "table", "keep", "alias", "view", "dbt"))
@flags.training
def verify(
    source: str | None,
    targets: tuple[str, ...],
    artifact: str | None,
    live_table: str | None,
    cases: str | None,
    **rest: Any,
) -> None:
    """Run the artifacts, and check that they give the tree's answers.

    The rows are made from the tree, to reach every leaf and to try every test at its
    edges. With --db, the SQL runs on that database.

    \b
    Examples:
      id3gen verify data.csv
      id3gen verify model.json --artifact churn.sql
      id3gen verify model.json --cases cases.csv
      id3gen verify model.json --db postgresql://me@localhost/shop --table customers
    """
    from id3gen.verify.verifier import plan

    style = Style.take(rest)
    # With no SOURCE, --db is also where training reads its table.
    url = rest["db"] if source is None else rest.pop("db")
    planned = plan(targets, style, artifact, url, live_table, cases)

    if source and is_saved_model(source):
        reading = Reading.take(rest) if cases else None
        tree = sources.loaded(source, rest)
        result = planned.run(
            tree,
            reading=reading,
            library_file=tree._library_file,
            show=_show,
            waiting=console.progress_bar,
        )
    else:
        result = _verify_table(planned, source, rest)
        if artifact and not result:
            advice = "give them again, or give its saved model in place of the table"
            console.note([f"If {artifact} was made with training flags, {advice}."])
    # A result is true if the verification passed.
    raise SystemExit(0 if result else 1)


def _verify_table(
    planned: "VerificationPlan", source: str | None, given: flags.Flags
) -> "Verification":
    """Train on a table, and verify the model on its rows as well as on made-up ones."""
    from id3gen.training import train
    from id3gen.verify.tables import raw_cases

    rows = []
    with (
        console.progress_bar("Training") as progress,
        sources.opened(source, given) as intake,
    ):
        trained = train(intake, progress)
        # Only a file of examples has rows to try here. A database's are tried by --table.
        if trained.job is not None and source is not None:
            rows = raw_cases(trained.model, intake.source, intake.options.reading)
        # The model is also checked against the rules of a written table, if it is one.
        sheet = intake.reference
    return planned.run(
        trained.model, rows, sheet=sheet, show=_show, waiting=console.progress_bar
    )


def _show(report: "Report") -> None:
    console.write(f"{report}\n")
