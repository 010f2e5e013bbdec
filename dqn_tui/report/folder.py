"""Putting a report in a folder that may also hold the user's own files.

A file is ours only while it is, byte for byte, what a report wrote there. A record of hashes tells.
"""

import contextlib
import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

import msgspec

from dqn_tui.report.export import NAMES
from dqn_tui.runs import files
from dqn_tui.text import units
from dqn_tui.text.errors import UserError

_RECORD = ".dqn-tui-report.json"


def _hashes(contents: Mapping[str, bytes]) -> set[tuple[str, str]]:
    return {(name, hashlib.sha256(data).hexdigest()) for name, data in contents.items()}


def _present(folder: Path) -> set[tuple[str, str]]:
    """The plain files that have a name of a report's, with their hashes."""
    found = set()
    for name in NAMES:
        with contextlib.suppress(OSError):
            if (path := folder / name).is_file() and not path.is_symlink():
                with path.open("rb") as file:
                    found.add((name, hashlib.file_digest(file, "sha256").hexdigest()))
    return found


def _recorded(folder: Path) -> set[tuple[str, str]]:
    with contextlib.suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode((folder / _RECORD).read_bytes(), type=set[tuple[str, str]])
    return set()


def written_before(folder: Path) -> set[str]:
    """The names of the files there that are ours."""
    return set(dict(_present(folder) & _recorded(folder)))


def _put(path: Path, data: bytes) -> None:
    with files.replacing(path, durable=False) as partial:
        partial.write_bytes(data)


def check(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Refuse if writing these would cost the user a file."""
    free = dict(_present(folder) & (_recorded(folder) | _hashes(contents)))
    if theirs := [name for name in contents if name not in free and os.path.lexists(folder / name)]:
        raise UserError(
            f"This would replace {', '.join(theirs)} in {units.printable(str(folder))}, which may hold your "
            "own work; give another --output, or add --force."
        )


def write(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Also removes what is ours of an earlier report, and has no place in this one."""
    folder.mkdir(parents=True, exist_ok=True)
    ours = _present(folder) & _recorded(folder)
    # First, and with both versions, so that a report that is cut short still knows its files.
    _put(folder / _RECORD, msgspec.json.encode(sorted(ours | _hashes(contents))))
    for name, data in contents.items():
        _put(folder / name, data)
    for stale in dict(ours).keys() - contents.keys():
        files.remove(folder / stale)
