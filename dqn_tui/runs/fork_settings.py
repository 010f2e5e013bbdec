"""Which of its parent's settings a fork can change, and what a change costs it."""

from collections.abc import Mapping, Sequence
from typing import Any

from dqn_tui.config import catalogue, fields, plugins, presets
from dqn_tui.config.architecture import Architecture
from dqn_tui.config.plugins import Plugin
from dqn_tui.config.settings import Settings
from dqn_tui.runs.directory import Run
from dqn_tui.text import units
from dqn_tui.text.errors import UserError

# What the replay holds depends on these, and on the settings of the reward part.
_RECORDED_UNDER = ("envs", "frame_skip", "sticky_actions", "life_loss_terminal", "reward")
_BUILT_FROM = (
    "network",
    "head",
    "dueling",
    "shared_stream",
    "centred_input",
    "frame_stack",
    "full_actions",
    "plugins",
)


def choose(
    parent: Run, old: Settings, changes: Mapping[str, Any], given: Sequence[Plugin]
) -> tuple[Settings, tuple[Plugin, ...]]:
    """The fork's settings and plug-ins. A plug-in that is `given` replaces the parent's of the same name."""
    replaced = {word for plugin in given for word in (plugin.name, plugin.sha256)}
    inherited = tuple(pair for pair in old.plugins if replaced.isdisjoint(pair))
    code = (*plugins.authorise(parent, inherited, (), parent.plugins), *given)
    for name in ("game", "preset", "held_out_states"):
        if changes.get(name, value := getattr(old, name)) != value:
            raise refusal(parent, f"A fork keeps its parent's {fields.typed(name, value)}")

    # What only the parent had a use for is left behind, and not refused as if it had been typed.
    known, values = catalogue.with_plugins(code), old.values()
    wanted = presets.unchecked(presets.overlay(values, changes), code)
    idle = presets.unused(wanted, known) - presets.unused(old, known)
    values = {name: value for name, value in values.items() if name not in idle}
    new = presets.build(presets.overlay(values, changes), code)
    presets.check_used(tuple(given), [new])
    return new, tuple(plugin for plugin in code if (plugin.name, plugin.sha256) in new.plugins)


def refusal(parent: Run, cause: str) -> UserError:
    return UserError(f"{cause}; to start a new run from its weights, give --from {units.shell_word(parent)}.")


def changed(old: Settings, new: Settings) -> dict[str, str]:
    """The flag for each setting that differs. Those that come or go with a part are left out."""
    values = new.values()
    return {
        name: fields.typed(name, values[name]) for name in presets.differences(old, new) if name in values
    }


def _settings_of(kinds: Sequence[str], settings: Settings, code: tuple[Plugin, ...]) -> set[str]:
    parts = catalogue.with_plugins(code).chosen(settings.values())
    return {name for part in parts if part.kind in kinds for name in part.fields}


def against_replay(old: Settings, new: Settings, code: tuple[Plugin, ...]) -> list[str]:
    """The changes after which the parent's transitions would not fit, or would teach the wrong values."""
    names = {*_RECORDED_UNDER, *_settings_of(("reward",), new, code)}
    reward = catalogue.with_plugins(code).parts["reward"][new.reward]
    if any(pair[0] == reward.file and pair not in old.plugins for pair in new.plugins):
        names.add("plugins")
    return [flag for name, flag in changed(old, new).items() if name in names]


def against_weights(old: Settings, new: Settings, code: tuple[Plugin, ...]) -> list[str]:
    """The changes that a Q-network is built from. Only building one can tell whether they alter a shape."""
    names = {*_BUILT_FROM, *_settings_of(("network", "head"), new, code)}
    if Architecture.of(old, 0).noisy != Architecture.of(new, 0).noisy:
        names.add("exploration")
    return [flag for name, flag in changed(old, new).items() if name in names]
