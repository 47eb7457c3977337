"""Train a decision tree on a table, and compile it to code that people can read."""

from typing import TYPE_CHECKING, Any

# Importing a subpackage sets its name here, so it must come before the function does.
import id3gen.verify as _verify  # noqa: F401
from id3gen.api import (
    compile,
    diff,
    distil,
    evaluate,
    from_sklearn,
    load,
    train,
    verify,
)
from id3gen.errors import Id3genError, Id3genWarning, NoAnswer, import_extra
from id3gen.options import Query
from id3gen.tree import Tree
from id3gen.version import VERSION as __version__

if TYPE_CHECKING:
    from id3gen.estimator import ID3Classifier as ID3Classifier
    from id3gen.estimator import ID3Regressor as ID3Regressor

__all__ = [
    "Id3genError",
    "Id3genWarning",
    "NoAnswer",
    "Query",
    "Tree",
    "__version__",
    "compile",
    "diff",
    "distil",
    "evaluate",
    "from_sklearn",
    "load",
    "train",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name not in ("ID3Classifier", "ID3Regressor"):
        raise AttributeError(f"module 'id3gen' has no attribute {name!r}")
    import_extra("sklearn", "sklearn")
    from id3gen import estimator

    return getattr(estimator, name)
