"""What the template of the HTML page is given."""

from id3gen.model.tree import Model
from id3gen.options import Style
from id3gen.targets.pictures import diagrams as pictures
from id3gen.targets.pictures.colours import colours as palette
from id3gen.targets.target import Context
from id3gen.targets.text import rules, wording

_MOST_SUGGESTIONS = 200


def context(model: Model, artifacts: dict[str, str], rule_finder: str) -> Context:
    """`rule_finder` is the JavaScript target, made to give a rule's number."""
    nodes = [
        {
            "id": node.id,
            "parent": node.parent,
            "branch": node.branch,
            "text": node.caption,
            "counts": (stats := model.nodes[node.id].stats) and stats.sums or (),
            "colour": node.colour,
            "rule": node.rule and node.rule.number,
            "support": node.rule and wording.support(node.rule),
        }
        for node in pictures.context(model, Style())["nodes"]
    ]
    colours = [palette(model)[label] for label in model.classes]
    columns = [(c, list(c.spellings)[:_MOST_SUGGESTIONS]) for c in model.columns]
    return rules.context(model, Style()) | {
        "columns": columns,
        "key": list(zip(model.classes, colours)),
        "leaves": model.n_leaves,
        "accuracy": model.training_score or 0,
        "data": {
            "label": model.label,
            "columns": [column.name for column in model.columns],
            "classes": model.classes,
            "colours": colours,
            "nodes": nodes,
            "artifacts": artifacts,
            "ruleFinder": rule_finder,
        },
    }
