"""`id3gen train`."""

from typing import Any

import click

from id3gen.cli import console, flags, sources
from id3gen.model import storage


@click.command(cls=flags.Command)
@click.argument("data", required=False)
@flags.output()
@flags.training
def train(data: str | None, path: str | None, **rest: Any) -> None:
    """Train a tree and save it as JSON.

    \b
    Example:
      id3gen train data.csv --label churn -o model.json
    """
    console.protect_inputs(path, data, sources.database_file(rest))
    trained = sources.train(data, rest)
    console.write(storage.dumps(trained.model), path)
    console.tell(sources.summary(trained))
