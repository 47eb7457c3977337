"""A stop on a table that can be read in several ways, with the flags for each way.

On the command line it looks like this:

    Error: rates.csv may hold rules or examples, since 'kg' only steps.
    Run the command that fits.

    Each number in 'kg' starts a bracket:
      id3gen compile rates.csv --layout from

In Python, each command's place is taken by keywords such as `layout='from'`.
"""

import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from id3gen.errors import Id3genError

Flags = Mapping[str, str | list[str]]
"""Options by their keywords. A list stands for a flag that is repeated."""


class Alternative(NamedTuple):
    """One way to read a table, and the flags that ask for it."""

    meaning: str
    flags: Flags


class Question(Id3genError):
    """The input could mean several things, and one of the choices settles which."""

    def __init__(self, doubt: str, choices: Sequence[Alternative]) -> None:
        super().__init__(doubt, choices)
        self.doubt = doubt
        self.choices = list(choices)

    def __str__(self) -> str:
        answers = [_keywords(choice.flags) for choice in self.choices]
        return self._text("Add the keywords that fit.", answers)

    def with_commands(self, command: Sequence[str]) -> str:
        """Return the message with a whole command for each choice."""
        commands = [[*command, *_words(choice.flags)] for choice in self.choices]
        return self._text("Run the command that fits.", list(map(shlex.join, commands)))

    def _text(self, request: str, answers: Sequence[str]) -> str:
        """Return the doubt and the request, then each choice with what to type for it."""
        paragraphs = [f"{self.doubt}\n{request}"]
        for choice, answer in zip(self.choices, answers):
            meaning = choice.meaning[0].upper() + choice.meaning[1:]
            paragraphs.append(f"{meaning}:\n  {answer}")
        return "\n\n".join(paragraphs)


def _keywords(flags: Flags) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in flags.items())


def _words(flags: Flags) -> list[str]:
    """Return flags as a shell's words: {"date_order": "dmy"} -> --date-order dmy."""
    words = []
    for name, given in flags.items():
        values = [given] if isinstance(given, str) else given
        for value in values:
            words += ["--" + name.replace("_", "-"), value]
    return words
