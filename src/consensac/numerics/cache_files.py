"""The kernel cache's files: a line with a checksum, a line that says what the code was made from, and the code."""

import contextlib
import hashlib
import json
import re
import time
import uuid
from functools import cache
from pathlib import Path

from consensac.numerics.digest import file_digest

SUFFIX = ".kernel"
# Entries, their drafts, and entries in Numba's format. Numba's own names have no digest.
_OURS = re.compile(r"\w+-[0-9a-f]{20}\.(kernel(\.[0-9a-f]{32})?|nbi|1\.nbc)")
_FOREIGN_LIFETIME = 30 * 24 * 3600  # seconds: another Python or processor may share the folder and still be in use


def read_entry(path: Path) -> bytes | None:
    """The code in an entry, unless it is missing or damaged."""
    try:
        checksum, _, body = path.read_bytes().partition(b"\n")
    except OSError:
        return None
    return body.partition(b"\n")[2] if checksum == _checksum(path, body) else None


def write_entry(path: Path, code: bytes, sources: dict[str, str], platform: str) -> None:
    """Replace an entry in one step, so that no process reads half of it."""
    _remove_stale(path.parent, platform)
    body = json.dumps([platform, sources]).encode() + b"\n" + code
    draft = path.with_name(f"{path.name}.{uuid.uuid4().hex}")
    try:
        draft.write_bytes(_checksum(path, body) + b"\n" + body)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _checksum(path: Path, body: bytes) -> bytes:
    # With the name in it, one kernel's sound file does not pass for another's.
    return hashlib.sha256(path.name.encode() + body).hexdigest().encode()


@cache
def _remove_stale(folder: Path, platform: str) -> None:
    """Once for each folder, and only in a process that compiles, so that a warm start pays nothing."""
    for path in folder.iterdir():
        with contextlib.suppress(OSError):  # another process may be doing the same
            if _OURS.fullmatch(path.name) and _is_stale(path, platform):
                path.unlink()


def _is_stale(path: Path, platform: str) -> bool:
    is_old = time.time() - path.stat().st_mtime > _FOREIGN_LIFETIME
    with path.open("rb") as file:
        file.readline()
        label = file.readline()
    try:
        made_for, sources = json.loads(label)
        edited = any(file_digest(source) != digest for source, digest in sources.items())
    except FileNotFoundError:
        return True
    except (ValueError, TypeError, AttributeError):  # damaged, or still being written
        return is_old
    return edited or (made_for != platform and is_old)
