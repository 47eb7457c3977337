"""SQL, in each dialect."""

from id3gen.model.tree import Model
from id3gen.options import Style
from id3gen.targets.environment import Templates
from id3gen.targets.sql import literals, statement
from id3gen.targets.target import Target, basics

_TEMPLATES = Templates({"dbt": literals.dbt})
_OPTIONS = (
    *("dialect", "trust_types", "table", "keep", "alias", "view", "dbt", "name"),
    *("output", "rename", "column_case"),
)


def _write(model: Model, style: Style) -> str:
    context = basics(model) | statement.context(model, style)
    return statement.check_length(_TEMPLATES.render("sql/model.sql.j2", context), style)


TARGETS = (Target("sql", (".sql",), _write, _OPTIONS),)
