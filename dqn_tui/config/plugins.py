"""Plug-in files, and the rule that a user's code runs only when that user asked for it.

A run keeps a copy of each plug-in. Starting a run also leaves the file's hash in the account's own state
folder, and only a copy whose hash is there runs without `--plugin`. Who owns the run's files says nothing:
whoever unpacks a stranger's run owns them.
"""

import contextlib
import hashlib
import os
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from dqn_tui.config import account
from dqn_tui.config.settings import PluginHashes
from dqn_tui.text import units
from dqn_tui.text.errors import UserError

MAX_BYTES = 1_000_000


class Plugin(NamedTuple):
    """A file as it was read. These bytes are what is hashed, copied and run."""

    name: str
    source: bytes

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.source).hexdigest()


def read(paths: Iterable[str | os.PathLike[str]]) -> tuple[Plugin, ...]:
    found: dict[str, Plugin] = {}
    for path in (Path(path).expanduser() for path in paths):
        try:
            with path.open("rb") as file:
                plugin = Plugin(path.name, file.read(MAX_BYTES + 1))
        except OSError as error:
            raise UserError(f"Cannot read the plug-in {path} ({error.strerror}); check the path.") from None
        if not is_file_name(path.name) or len(plugin.source) > MAX_BYTES:
            shown = units.printable(str(path))
            raise UserError(f"A plug-in is a .py file of at most {MAX_BYTES:,} bytes, which {shown} is not.")
        if found.setdefault(path.name, plugin) != plugin:
            raise UserError(f"Two plug-ins are called {path.name}; rename one.")
    return tuple(found.values())


def is_file_name(name: str) -> bool:
    return name.lower().endswith(".py") and name.isprintable() and "/" not in name


def hashes(plugins: Iterable[Plugin]) -> PluginHashes:
    return tuple(sorted((plugin.name, plugin.sha256) for plugin in plugins))


def _approval(sha256: str) -> Path:
    return account.state_folder() / "approved-plugins" / sha256


def approve(plugins: Iterable[Plugin]) -> None:
    """Note that this account has trained with these. If that cannot be done, `--plugin` stays needed."""
    for plugin in plugins:
        with contextlib.suppress(OSError):
            _approval(plugin.sha256).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            _approval(plugin.sha256).touch()


def _is_approved(plugin: Plugin) -> bool:
    try:
        return _approval(plugin.sha256).stat().st_uid == os.getuid()
    except OSError:
        return False


def copies(folder: Path, wanted: PluginHashes) -> tuple[Plugin, ...]:
    """The copies in a run or a sweep, checked against their hashes. The caller answers for running them."""
    for name, sha256 in wanted:
        if (
            not is_file_name(name)
            or not (folder / name).is_file()
            or read([folder / name])[0].sha256 != sha256
        ):
            raise UserError(
                f"{folder / units.printable(name)} is missing, or has changed since the run began; "
                "give the original with --plugin."
            )
    return read(folder / name for name, _ in wanted)


def authorise(
    owner: object, wanted: PluginHashes, given: Sequence[Plugin], folder: Path | None = None
) -> tuple[Plugin, ...]:
    """The plug-ins that `owner`, a run or a weights file, was made with, if this user has asked for them.

    `given` came with `--plugin`, and `folder` holds a run's own copies.
    """
    by_hash = {plugin.sha256: plugin for plugin in given}
    for sha256, plugin in by_hash.items():
        if sha256 not in (known for _, known in wanted):
            fix = f"give its own copy in {folder}" if folder else "give the file as it was then"
            raise UserError(
                f"{owner} was not trained with this version of {plugin.name}; {fix}."
                if wanted
                else f"{owner} was trained without plug-ins; leave out --plugin."
            )
    found, needed = [], []
    for name, sha256 in wanted:
        if sha256 in by_hash:
            found.append(Plugin(name if is_file_name(name) else by_hash[sha256].name, by_hash[sha256].source))
        elif folder and _is_approved(copy := copies(folder, ((name, sha256),))[0]):
            found.append(copy)
        else:
            needed.append(units.printable(name))
    if needed:
        flags = " ".join(f"--plugin {shlex.quote(str((folder or Path()) / name))}" for name in needed)
        raise UserError(
            f"{owner} needs the code in {' and '.join(needed)}; read it, and if you trust it, add {flags}."
        )
    return tuple(found)
