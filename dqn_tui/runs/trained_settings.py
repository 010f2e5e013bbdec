"""The settings that a run's weights were really trained with, whatever has become of its `config.toml`."""

from typing import Any

import msgspec

from dqn_tui.config import presets
from dqn_tui.config.settings import RESUMABLE, Settings
from dqn_tui.runs import standing
from dqn_tui.runs.directory import Run
from dqn_tui.text.errors import UserError


def read(run: Run) -> Settings:
    """For a run whose file has gone."""
    if stored := standing.newest(run)[1].settings:
        return Settings.stored(stored)
    raise UserError(f"{run.config} is missing, and format 1 has no other copy; restore it from a backup.")


def refuse_changes(run: Run, stored: dict[str, Any], settings: Settings) -> None:
    differences = presets.differences(Settings.stored(stored), settings)
    if fixed := [words for name, words in differences.items() if name not in RESUMABLE]:
        raise UserError(
            f"{run} was trained with {', '.join(fixed)}; put that back in {run.config}, or delete that file."
        )


def check(run: Run, settings: Settings, verify: bool = False) -> None:
    """Refuse settings that were not those of the run's weights. Format 1 recorded only the game."""
    try:
        _, header = standing.newest(run, verify)
    except UserError:
        return
    try:
        refuse_changes(run, header.settings or settings.values() | {"game": header.game}, settings)
    except UserError, msgspec.ValidationError, TypeError:
        if verify:
            raise
        check(run, settings, verify=True)  # it may be the header that is damaged
