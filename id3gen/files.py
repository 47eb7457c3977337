"""Reading and replacing whole files, with a clear error when that fails."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from id3gen.errors import Id3genError

PathLike = str | os.PathLike[str]

# These name a stream that is already open, even where a shell pointed it at a file.
_OPEN_STREAM = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/\w+/fd/\d+")
# How each kind of saved model starts.
_MODEL_STARTS = {
    "id3gen": rb'.*"id3gen-model"',
    "booster": rb"tree\s+version=v"  # LightGBM's text
    rb'|\{\s*"learner"\s*:\s*\{\s*"attributes"'  # XGBoost's JSON
    rb"|\{L.{8}learner|binf.{4}.{0,3}\x00",  # Its UBJSON, and its old binary format
    # This is what dump_model writes, in either library.
    "dump": rb'booster\[0\]:|\[\s*\{\s*"nodeid"|\{\s*"name": ?"tree",\s*"version"',
    "pickle": rb"\x80[\x02-\x05]",
}


def model_kind(path: PathLike) -> str | None:
    """Return the key of `_MODEL_STARTS` that a file's first bytes match, or None.

    A pipe gives None, since reading its start would use those bytes up.
    """
    with suppress(OSError):
        if Path(path).is_file():
            with open(path, "rb") as file:
                start = file.read(100)
            for kind, pattern in _MODEL_STARTS.items():
                if re.match(pattern, start, re.DOTALL):
                    return kind
    return None


def read_bytes(path: PathLike) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise Id3genError(f"Cannot read {path}: {error.strerror}.") from error


def read_text(path: PathLike, what: str = "UTF-8 text") -> str:
    """Return a UTF-8 file's text. If it is not UTF-8, the error says it is not `what`."""
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Id3genError(f"Cannot read {path}: it is not {what}.") from error


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only if the block finishes.

    A device or a pipe cannot be replaced, and so is written to directly.
    """
    target = Path(os.path.realpath(path))
    try:
        with open(path, "ab") if _is_stream(path) else _draft_of(target) as stream:
            yield stream
    except OSError as error:
        has_folder = target.parent.exists()
        reason = error.strerror if has_folder else "its folder does not exist"
        raise Id3genError(f"Cannot write {path}: {reason}.") from error


def _is_stream(path: PathLike) -> bool:
    """Return whether the path is a device, a pipe or a stream such as /dev/stdout."""
    is_device = Path(path).exists() and not Path(path).is_file()
    return is_device or _OPEN_STREAM.fullmatch(os.path.abspath(path)) is not None


@contextmanager
def _draft_of(target: Path) -> Iterator[BinaryIO]:
    """Open a hidden file beside the target, and move it over the target once written."""
    draft = target.with_name(f".id3gen-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            yield stream
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        if draft.exists():
            draft.unlink()
