"""Indents generated code, and breaks the lines that are too long for their depth.

A test is a list of *terms* that must all hold, such as `["age > 18", "is_member"]`.
"""

from id3gen.targets.code.conditions import ConditionPrinter
from id3gen.targets.literals import fill

_TAB_WIDTH = 4


class Layout:
    """Depth 0 is a function's own body, and -1 the line that declares it.

    Text keeps a tab for each further level until `indented` places it.
    """

    def __init__(self, conditions: ConditionPrinter) -> None:
        self._conditions = conditions
        self._syntax = conditions.syntax

    def indented(self, text: str, depth: int = 0) -> str:
        """Return the text with each line at this depth, and its tabs as further indents."""
        indent = self._syntax.indent
        margin = indent * (self._syntax.margin + depth)
        return margin + text.replace("\t", indent).replace("\n", "\n" + margin)

    def margin_width(self, depth: int) -> int:
        level_width = len(self._syntax.indent.expandtabs(_TAB_WIDTH))
        return level_width * (self._syntax.margin + depth)

    def room(self, depth: int) -> float:
        """Return how many characters fit on a line at this depth."""
        return self._syntax.width - self.margin_width(depth)

    def listed(self, items: list[str], room: float) -> str:
        """Return arguments or parameters, on lines of their own if they need more room."""
        line = ", ".join(items)
        if len(line) <= room:
            return line
        lines = fill([f"{item}," for item in items], self.room(1))
        text = "\n\t".join(lines).removesuffix(",")
        return self._syntax.list_broken.format(items=text)

    def opening(self, terms: list[str], depth: int) -> str:
        """Return the `if` that opens a block."""
        syntax = self._syntax
        test = self._test(terms, syntax.opens.format(test=""), depth)
        if syntax.opens_broken and test != self._conditions.on_one_line(terms):
            return syntax.opens_broken.format(test=test)
        return syntax.opens.format(test=test)

    def guarded(self, terms: list[str], then: str, depth: int = 0) -> str:
        """Return the statement `then` under an `if`, in the shortest form that fits.

        It tries one line, then any form of the language's own, as R has, and then a block.
        """
        syntax = self._syntax
        if syntax.short_guard and "\n" not in then:
            test = self._conditions.on_one_line(terms)
            line = syntax.short_guard.format(test=test, then=then)
            if len(line) <= self.room(depth):
                return line
        if syntax.guard:
            test = self._test(terms, syntax.guard.format(test="", then=then), depth)
            return syntax.guard.format(test=test, then=then)
        block = self.opening(terms, depth) + f"\n{then}".replace("\n", "\n\t")
        return f"{block}\n{syntax.closes}" if syntax.closes else block

    def final(self, statement: str) -> str:
        """Return a function's last statement, which in Rust leaves out `return` and `;`."""
        if self._syntax.ends_in_expression:
            return statement.removeprefix("return ").removesuffix(";")
        return statement

    def _test(self, terms: list[str], rest_of_line: str, depth: int) -> str:
        """Return the test on one line if it fits beside `rest_of_line`, or else on several."""
        # A long answer must not push every term onto a line of its own.
        room = max(self.room(depth) - len(rest_of_line), self.room(depth) / 2)
        test = self._conditions.on_one_line(terms)
        if len(test) <= room:
            return test
        return self._conditions.on_several_lines(terms, room)
