"""From a text file in any encoding to one in UTF-8."""

import codecs
import re
import shutil
from contextlib import suppress
from pathlib import Path

from id3gen.errors import Id3genError

_BLOCK_BYTES = 1 << 18
_ENCODINGS = """utf-16 utf-32 gb18030 big5 cp932 cp949 cp874 cp1250 cp1251 cp1252 cp1253
cp1254 cp1255 cp1256 cp1257""".split()
_WESTERN_SIGNS = "£€°µ\xa0‘’“”–—".encode("cp1252")


def encoding_of(path: Path, name: str) -> str:
    """Judged where the file first departs from ASCII."""
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(_BLOCK_BYTES), b"")
        block = next((block for block in blocks if not block.isascii()), b"")
        block += file.readline()
    with suppress(UnicodeError):
        return "utf-8-sig" if block.decode().startswith("\ufeff") else "utf-8"
    import chardet

    # Only words tell encodings apart. Digits, signs and repetition mislead chardet.
    cells = dict.fromkeys(re.split(rb'[,;"\t\r\n]', block))
    words = (c for c in cells if not c.translate(None, _WESTERN_SIGNS).isascii())
    guesses = chardet.detect_all(
        b"\n".join(words), include_encodings=_ENCODINGS, empty_input_encoding="cp1252"
    )
    # Turkish reads as Icelandic letters in cp1252, and chardet gives that a tie.
    found = max(guesses, key=lambda g: (g["confidence"], g["language"] != "is"))
    if found["encoding"] is None:
        raise Id3genError(
            f"{name} holds NUL or other bytes that are not text. If it is text in an"
            " unusual encoding, set --encoding."
        )
    return found["encoding"]


def as_utf8(path: Path, name: str, encoding: str, copy: Path) -> Path:
    """The file itself, or a copy if it is in another encoding."""
    try:
        if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
            return path
        with (
            path.open(encoding=encoding, newline="") as text,
            copy.open("w", encoding="utf-8", newline="") as file,
        ):
            shutil.copyfileobj(text, file)
    except LookupError as error:
        raise Id3genError(f"--encoding {encoding} is not a known encoding.") from error
    except UnicodeError as error:
        raise Id3genError(f"{name} is not {encoding} text. Set --encoding.") from error
    return copy
