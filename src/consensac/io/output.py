"""Outputs that appear whole or not at all, and never in place of an input."""

import os
import shutil
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from consensac.errors import InputError

StrPath = str | os.PathLike[str]


def check_suffix(path: StrPath, suffixes: Collection[str]) -> None:
    """Refuse an output whose name asks for none of these formats."""
    if Path(path).suffix.lower() not in suffixes:
        raise InputError(f"cannot write {path}: the name must end in one of {', '.join(suffixes)}")


def check_output(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Refuse an output that cannot or must not be written. Call it before long work."""
    path = Path(path)
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if not path.exists():
        return
    if not path.is_file():
        raise InputError(f"cannot write {path}: it is a folder or a device, not a file")
    if any(Path(source).exists() and path.samefile(source) for source in inputs):
        raise InputError(f"will not write over the input {path}: choose another name")


@contextmanager
def whole_file(path: StrPath, inputs: Iterable[StrPath] = ()) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, that becomes `path` if the block succeeds."""
    check_output(path, inputs)
    target = Path(path).resolve()  # Write through a symbolic link, and leave the link in place.
    temporary = target.with_name(f".{uuid.uuid4().hex}{Path(path).suffix}")
    try:
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        if error.filename == str(temporary):
            error.filename, error.filename2 = str(path), None
        raise
    finally:
        temporary.unlink(missing_ok=True)
