"""What the commands make of their options."""

import contextlib
import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dqn_tui.atari import games
from dqn_tui.config import catalogue, presets, reading
from dqn_tui.runs import files
from dqn_tui.text import streams, units
from dqn_tui.text.errors import UserError

_NAME_BYTES = 255


def given(options: Namespace) -> dict[str, Any]:
    """The settings that were given, by flag or by file, with the game under its proper name."""
    fields, values = catalogue.with_plugins(options.plugins).fields, {}
    if getattr(options, "config", None):
        table = reading.load_toml(options.config)
        if (needed := reading.take_plugins(table, options.config)) and not options.plugins:
            raise UserError(
                f"{options.config} is of a run with {units.printable(needed[0][0])}, which is code; "
                "if you trust it, give it with --plugin."
            )
        values = reading.read_table(table, options.config, fields)
    if values.get("preset", preset := getattr(options, "preset", None)) != preset and preset:
        raise UserError(
            f"{options.config} holds the settings of the {values['preset']} preset, which would override "
            f"those of --preset {preset}; leave out one of the two."
        )
    values = presets.overlay(values, {name: value for name, value in vars(options).items() if name in fields})
    if "game" in values:
        options.typed_game, values["game"] = values["game"], games.find(values["game"])
    return values


def on_terminal() -> bool:
    return streams.takes_codes(sys.stdout) and sys.stdin.isatty()


def agreed(question: str) -> bool:
    """Ask on the terminal. Anything but a yes is a no."""
    print(f"{units.printable(question)} [y/N] ", end="", flush=True)
    return sys.stdin.buffer.readline().strip().lower() in (b"y", b"yes")


def check_output(options: Namespace, suffix: str) -> None:
    """Refuse `--output` now, not when the work is done."""
    path: Path = options.output
    if len(os.fsencode(path.name + files.PARTIAL)) > _NAME_BYTES:
        raise UserError(f"The name {path.name[:60]!r}… is too long for a file; give a shorter --output.")
    if os.path.isdir(path):  # noqa: PTH112
        raise UserError(f"{path} is a folder; give a file's name, such as {path / ('agent' + suffix)}.")
    if path.suffix.lower() != suffix:
        raise UserError(f"--output must end in {suffix}, which {path.name!r} does not.")
    if os.path.lexists(path) and not options.force:
        raise UserError(f"{path} exists; give another --output, or add --force to replace it.")
    if not os.access(path.parent, os.W_OK | os.X_OK):
        raise UserError(f"{path.parent} is not a folder that you can write to; give another --output.")


@contextlib.contextmanager
def refusing_disk(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write {path} ({error.strerror}); give another --output.") from None
