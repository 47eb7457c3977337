"""Settles what one source file holds, from a model, a language and the user's flags.

The printer and the templates write the file from this plan, and `verify` calls it by it.

A model is one tree, one list of rules, or a *sum* of many *parts*, each a tree or a list. A
*block* is the nested ifs of one function. A row comes by a *fallback* if a value on its way
was missing or unseen.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property

from id3gen.errors import Id3genError, unknown
from id3gen.lower.blocks import Block, cut_into_functions, flatten
from id3gen.lower.merge import to_blocks
from id3gen.lower.paths import without_fallback
from id3gen.model.categories import Boolean
from id3gen.model.column import BLANK
from id3gen.model.model import Model
from id3gen.model.parts import Branch, Part
from id3gen.options import Style
from id3gen.targets.code.answers import ReturnType, Struct, explanation_struct
from id3gen.targets.code.inputs import is_plain_boolean, renamed
from id3gen.targets.code.language import Language
from id3gen.targets.code.naming import Naming, capitalised, uncapitalised
from id3gen.targets.code.program import Explained, Program, build_program, without_blank
from id3gen.targets.outputs import parse_outputs

# In a function's size, this many of a leaf's figures count as much as one tested value.
_FIGURES_PER_VALUE = 8
# However many figures its leaves have, a function may test this many values.
_MIN_FUNCTION_SIZE = 8
# A larger program is read by its parts, and a formatter would take too long over it.
_MAX_FORMATTED_SIZE = 2_000
# The code of a sum has these names of its own, in one language or another.
_NAMES_IN_SUMS = "total totals outcome found exp rows Math tree trees scores i"


@dataclass(frozen=True)
class CodePlan:
    given_language: Language
    given_model: Model
    style: Style

    @cached_property
    def language(self) -> Language:
        """The given language, with its changes for --trust-types if that flag is set."""
        given = self.given_language
        if self.style.trust_types:
            return replace(given, is_typed=True, **given.when_trusting)
        return given

    @cached_property
    def model(self) -> Model:
        """The model, with its columns named as the caller's rows have them."""
        return renamed(self.given_model, self.style.rename)

    @property
    def name(self) -> str:
        return self.style.name or self.language.default_name

    @cached_property
    def names(self) -> dict[str, str]:
        """The three spellings of --name that any format string or template may use.

        For `--name Churn`, `name` and `prefix` are `Churn`, and `own` is `churn`. The default
        name has an empty prefix.
        """
        is_default = self.name == self.language.default_name
        prefix = "" if is_default else capitalised(self.name)
        return {"name": self.name, "own": uncapitalised(self.name), "prefix": prefix}

    @property
    def has_outcome(self) -> bool:
        """Whether the model is a sum whose scores are turned into a class and probabilities."""
        return bool(self.model.sum and self.model.classes)

    @property
    def explains(self) -> bool:
        """Whether the code has an explaining function.

        A tree or a list has one under --explain. A sum of classes works out the
        probabilities anyway, so it has one unless --output names what to return.
        """
        if self.model.sum:
            return self.has_outcome and not self.style.output
        return self.style.explain

    @cached_property
    def answer(self) -> ReturnType:
        """The type that the predicting function returns, with the values that --output names."""
        outputs = parse_outputs(self.model, self.style.output)
        return ReturnType(self.language, self.model, outputs, self.names)

    @cached_property
    def prediction(self) -> ReturnType:
        """The type of the model's own answer, whatever --output asks for."""
        outputs = parse_outputs(self.model, ["label"])
        return ReturnType(self.language, self.model, outputs, self.names)

    @cached_property
    def explanation(self) -> Struct:
        return explanation_struct(
            self.language, self.model, self.prediction.type, self.names
        )

    @property
    def zero_value(self) -> str:
        """An empty value of the returned type, which Go gives beside an error."""
        if self.explains:
            return self.explanation.name + "{}"
        if self.answer.is_record:
            return self.answer.type + "{}"
        python_type = self.answer.fields[0].holds
        return self.language.syntax.literal(python_type())  # Such as "" or 0.

    @cached_property
    def naming(self) -> Naming:
        """The language's rules for names, which also reserve what a sum or a record uses."""
        naming = self.language.naming
        if self.model.sum:
            naming = naming.reserving(_NAMES_IN_SUMS)
        return naming.reserving("Answer") if self.answer.is_record else naming

    @cached_property
    def program(self) -> Program:
        """The model as functions and statements, which the printer puts in the language."""
        model = self.model
        if self.language.is_typed and model.shape == "tree":
            model = _with_typed_booleans(model)
        parts = [self._blocks(model, part) for part in model.parts]
        return build_program(
            model, parts, self.naming, self.name, self._is_read_as_text
        )

    @property
    def is_formatted(self) -> bool:
        """Whether the language's formatter breaks the long lines, and not the printer."""
        is_small = self.program.size <= _MAX_FORMATTED_SIZE
        return is_small and self.language.formatter is not None

    @property
    def figures_per_leaf(self) -> int:
        """How many values a leaf gives."""
        if self.model.sum:
            return 1
        probabilities = len(self.model.classes) if self.explains else 0
        return len(self.answer.outputs) + probabilities

    def check(self) -> None:
        """Raise an error for flags that do not fit the model, or each other."""
        style = self.style
        self.naming.check(self.name, "--name")
        if style.package and style.package != "main":
            for word in style.package.split("."):
                self.language.naming.check(word, "--package")
        if style.explain and style.output:
            raise Id3genError(
                "--explain gives the rule and every probability, and --output only"
                " what you name. Give one of them."
            )
        if style.explain and not self.model.classes:
            self.model.require("--explain", "tree", "list")
        if style.fast:
            self.model.require("--fast", "sum")

        columns = [column.name for column in self.given_model.inputs]
        for old in style.rename:
            if old not in columns:
                raise unknown("column in this model to rename called", old, columns)
        _refuse_repeats("--rename", [column.name for column in self.model.columns])
        _refuse_repeats("--output", [output.name for output in self.answer.outputs])

    def _blocks(self, model: Model, part: Part) -> list[Block]:
        """Return a part's top block, and any that are cut from it to keep functions small."""
        language = self.language
        root = to_blocks(part, self._leaf_results(model, part))
        if not language.has_calls:
            flatten(root, language.max_depth)
            return [root]
        # Leaves with many figures make a function long, so it is given fewer tests.
        weight = 1 + self.figures_per_leaf // _FIGURES_PER_VALUE
        max_size = max(language.max_size // weight, _MIN_FUNCTION_SIZE)
        return cut_into_functions(root, language.max_depth, max_size)

    def _leaf_results(self, model: Model, part: Part) -> Callable[[int], Hashable]:
        """Return a function from a leaf's index to what the code gives there."""
        if self.explains and not model.sum:
            # Only Python's explanation says whether the row came by a fallback.
            tracks_fallback = "{is_direct}" in self.language.syntax.explanation
            explanations = _explanations(model, tracks_fallback)
            return lambda leaf: explanations[leaf]
        if self.style.output and not model.sum:
            return lambda leaf: self.answer.value_for(model.rules[leaf])
        return lambda leaf: part.nodes[leaf].answer

    def _is_read_as_text(self, column: Boolean) -> bool:
        """Return whether a boolean is held as a word, such as "true" or "maybe".

        That is so where unseen words go another way than missing cells, and in Go, whose
        booleans cannot be missing.
        """
        if self.language.is_typed:
            return False
        has_booleans = "boolean" in self.language.syntax.reads
        return not (has_booleans and is_plain_boolean(column))


def _refuse_repeats(flag: str, names: list[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise Id3genError(f"{flag} gives two values the name {name!r}.")
        seen.add(name)


def _explanations(model: Model, tracks_fallback: bool) -> dict[int, Explained | None]:
    """Return, by leaf, what the code gives under --explain, or None if it has no answer.

    With `tracks_fallback`, a leaf's `direct` has the conditions that a row passes only if
    it came by no fallback. It is () if no row there falls back, and None if all do.
    """
    direct_by_node = None
    if tracks_fallback and model.shape == "tree":
        direct_by_node = without_fallback(model)

    explanations: dict[int, Explained | None] = {}
    for leaf, rule in model.rules.items():
        direct = direct_by_node[leaf] if direct_by_node else ()
        if direct and not all(condition.test for condition in direct):
            direct = None  # No value passes one of the conditions.
        explanations[leaf] = None if rule.label is None else Explained(rule, direct)
    return explanations


def _with_typed_booleans(model: Model) -> Model:
    """Return the tree with each boolean's missing value going the `otherwise` way.

    A split has branches for named values, among which BLANK is the missing one, and an
    `otherwise` child for unseen words. A typed boolean is never an unseen word. So BLANK
    is taken off its branch, and its child becomes the `otherwise` one.
    """
    booleans = [
        without_blank(column)
        for column in model.columns
        if isinstance(column, Boolean) and BLANK in column.spellings
    ]
    if not booleans:
        return model

    nodes = list(model.nodes)
    for index, node in enumerate(nodes):
        if not isinstance(node.column, Boolean):
            continue
        child_for_blank = node.follow(BLANK)
        if child_for_blank is not None:
            branches = tuple(
                Branch(values - {BLANK}, child)
                for child, values in node.values_by_child().items()
            )
            nodes[index] = replace(node, branches=branches, otherwise=child_for_blank)
    return model.with_nodes(nodes).with_columns(booleans)
