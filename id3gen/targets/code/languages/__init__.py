"""One record for each language. A module here that sets `LANGUAGE` is a target."""

from importlib import import_module
from pkgutil import iter_modules

from id3gen.targets.code.language import Language

_RECORDS = [
    import_module(f"{__name__}.{m.name}").LANGUAGE for m in iter_modules(__path__)
]
# Python is the default target, so it comes first.
_RECORDS.sort(key=lambda language: language.name != "python")

LANGUAGES: dict[str, Language] = {language.name: language for language in _RECORDS}
