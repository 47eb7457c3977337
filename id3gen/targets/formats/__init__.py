"""Forms that another program evaluates: a spreadsheet formula and PMML."""

from id3gen.model.model import Model
from id3gen.options import Style
from id3gen.targets.formats import excel, pmml
from id3gen.targets.target import Target, Templates

TEMPLATES = Templates({"xml": pmml.xml, "xml_text": pmml.xml_text})


def _formula(model: Model, style: Style) -> str:
    formula = TEMPLATES.render("excel/formula.txt.j2", excel.context(model))
    return excel.finished(formula, model)


def _pmml(model: Model, style: Style) -> str:
    return TEMPLATES.render("pmml/model.pmml.j2", pmml.context(model))


TARGETS = (
    Target("excel", (".excel.txt",), _formula),
    Target("pmml", (".pmml",), _pmml),
)
