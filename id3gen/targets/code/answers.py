"""What generated code gives back: its outputs, their types and their literals.

A *result* is a column that the model predicts, and a written table may have several. An *output*
is one returned value: a result, whose kind is `label`, or a figure such as a probability. Several
make a *record*, with a `Member` for each. An output's `place` is its result's or class's index.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple, cast

from id3gen.errors import Id3genError
from id3gen.model.model import Model, Rule
from id3gen.model.objectives import Answer, results_in
from id3gen.targets import literals
from id3gen.targets.code.language import Language
from id3gen.targets.outputs import Output

# `type` itself is the name of a field in these classes.
PythonType = type


class Member(NamedTuple):
    """One field of a record or of an explanation."""

    name: str
    type: str
    holds: PythonType
    """Its type in Python, or `object` for a prediction, which may be a record."""
    about: str
    is_optional: bool = False
    """Whether some rule leaves it blank."""
    variable: str = ""
    """What the field is called in the code."""
    parameter: str = ""
    """What a constructor calls its value."""

    @property
    def kind(self) -> str:
        """The name of the type that it holds, such as `str` or `list`."""
        return self.holds.__name__


class Struct(NamedTuple):
    """A type that the code declares."""

    name: str
    about: str
    fields: list[Member]

    @property
    def types(self) -> dict[str, str]:
        return {field.variable: field.type for field in self.fields}


class ReturnType:
    """What a function returns: one output bare, or several as a record."""

    def __init__(
        self,
        language: Language,
        model: Model,
        outputs: Sequence[Output],
        names: Mapping[str, str],
    ) -> None:
        """`names` are the fields that any format string may use, such as `{name}`."""
        self._language = language
        self._model = model
        self._names = names
        self.outputs = outputs
        self.is_record = len(outputs) > 1
        self.fields = _with_variables(language, list(map(self._member, outputs)))
        self.literal = cache(self._literal)

    @property
    def type(self) -> str:
        """The returned type's name in the language.

        A lone label has the language's type for class names, if there is one.
        """
        if self.is_record:
            return self._language.records.type.format(**self._names)
        (field,), (output,) = self.fields, self.outputs
        if output.kind == "label" and field.holds in (str, int):
            return self._language.label_type or field.type
        return field.type

    @property
    def record(self) -> Struct:
        return Struct(self.type.strip(), "the results for one row", self.fields)

    def value_for(self, rule: Rule) -> Answer | None:
        """Return what the code gives for a rule's rows, or None if it has no answer."""
        if rule.label is None:
            return None
        values = tuple(output.value_for(rule) for output in self.outputs)
        return cast(Answer, values if self.is_record else values[0])

    def record_of(self, values: Sequence[str], is_long: bool = False) -> str:
        """Return the record that holds these expressions, on several lines if it is long."""
        records = self._language.records
        items = [
            records.item.format(
                value=value,
                name=self._language.syntax.literal(field.name),
                key=literals.javascript_key(field.name),
                x=field.variable,
            )
            for field, value in zip(self.fields, values)
        ]
        if is_long and records.broken:
            return records.broken.format(fields=",\n\t".join(items))
        return records.literal.format(type=self.type.strip(), fields=", ".join(items))

    def _literal(self, answer: Answer, is_long: bool = False) -> str:
        """Return an answer as code. `literal` is the same, but remembers its results."""
        values = results_in(answer)
        texts = list(map(self._value_text, self.outputs, self.fields, values))
        return self.record_of(texts, is_long) if self.is_record else texts[0]

    def _value_text(self, output: Output, field: Member, value: Answer | None) -> str:
        """Return one output's value as code.

        An amount keeps its table's decimals, as in `19.90`. A value of a field that may
        be blank is wrapped as the language needs, as in Rust's `Some(3)`.
        """
        if value is None:
            return self._blank(field.holds)
        if output.is_probability:
            return repr(float(cast(float, value)))
        text = self._language.syntax.literal(value)
        if output.kind == "label":
            text = self._model.results[output.place].objective.padded(text)
        if not field.is_optional:
            return text
        form = self._language.records.present
        plain_type = self._language.answer_types[field.holds]
        return form.format(value=text, type=plain_type, **self._names)

    def _blank(self, holds: PythonType) -> str:
        """Return the language's literal for a blank result of this type, such as `null`."""
        records = self._language.records
        return records.blanks.get(holds, records.blank)

    def _member(self, output: Output) -> Member:
        """Return the field that holds an output, with its type and its description.

        A result is optional if some rule gives a tuple of results with None for this one.
        """
        if output.kind != "label":
            python_type: PythonType = float if output.is_probability else int
            type_name = self._language.answer_types[python_type]
            about = output.describe(self._model)
            return Member(output.name, type_name, python_type, about)

        result = self._model.results[output.place]
        python_type = result.objective.answer_type
        is_optional = any(
            isinstance(node.answer, tuple) and node.answer[output.place] is None
            for node in self._model.parts[0].nodes
        )
        about = f'the result "{result.name}"'
        type_name = self._label_type(python_type, result.objective.labels, is_optional)
        if is_optional:
            records = self._language.records
            optional = records.optional_types.get(python_type, records.optional)
            type_name = optional.format(type=type_name)
            about += f", or {self._blank(python_type)} if it is blank"
        return Member(output.name, type_name, python_type, about, is_optional)

    def _label_type(
        self, holds: PythonType, labels: Sequence[object], is_optional: bool
    ) -> str:
        """Return the name of a type that holds every label exactly. Raise if there is none."""
        language = self._language
        largest = max((abs(n) for n in labels if isinstance(n, int)), default=0)
        wide_type = language.wide_integer if largest >= 2**31 else ""
        # No language has a form of its wide type that can be blank.
        if largest > language.largest_integer or (wide_type and is_optional):
            raise Id3genError(
                f"The label {largest} is too large for an integer of --target"
                f" {language.name}. Put a letter before such labels, to make them text."
            )
        return wide_type or language.answer_types[holds]


def has_sheet_rows(model: Model) -> bool:
    """Return whether an explanation names the row of a written table."""
    return not model.sum and any(node.source_row for node in model.part.nodes)


def explanation_struct(
    language: Language, model: Model, prediction_type: str, names: Mapping[str, str]
) -> Struct:
    """Return the type that holds a prediction, its rule or confidence, and probabilities."""
    records = language.records
    members = [Member("prediction", prediction_type, object, "the answer")]
    if model.sum:
        about = "the prediction for one row, and each class's probability"
        number_type = language.answer_types[float]
        members.append(Member("confidence", number_type, float, "its probability"))
    else:
        about = "the rule that decides one row"
        about_rule = "the rule's number, as in the rules that id3gen prints"
        members.insert(0, Member("rule", records.count, int, about_rule))
    if has_sheet_rows(model):
        about_row = "the row of the written table"
        members.append(Member("sheet row", records.count, int, about_row))
    if model.classes:
        list_type = records.probabilities.format(count=len(model.classes))
        about_probabilities = "a probability for each of the classes, in their order"
        members.append(Member("probabilities", list_type, list, about_probabilities))
    name = records.explanation_type.format(**names)
    return Struct(name, about, _with_variables(language, members))


def _with_variables(language: Language, members: list[Member]) -> list[Member]:
    """Return the members, each with a distinct identifier made from its name."""
    positions = {member.name: index for index, member in enumerate(members)}
    variables = language.naming.reserving("answer").variables(positions, function="_")
    return [
        member._replace(
            variable=language.syntax.field_name(variables[member.name]),
            parameter=variables[member.name],
        )
        for member in members
    ]
