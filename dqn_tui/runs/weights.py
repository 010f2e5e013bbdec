"""Weights that stand alone: the header says all that is needed to play them."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from dqn_tui.atari.protocol import Protocol
from dqn_tui.config.architecture import Architecture
from dqn_tui.config.settings import Settings
from dqn_tui.config.version import VERSION
from dqn_tui.runs import migration, tensorfile
from dqn_tui.runs.directory import Run
from dqn_tui.text.errors import Damaged


class Parent(msgspec.Struct, frozen=True):
    """Where a run began, if that was in another run."""

    run: str
    step: int


class Header(msgspec.Struct, frozen=True, tag_field="kind", tag="weights"):
    game: str
    protocol: Protocol  # of evaluation
    architecture: Architecture
    step: int
    evaluation_mean: float | None = None  # what made these the best weights
    # The rest is a record of the training. Weights of format 1, or of another library, have none.
    seconds: float | None = None
    settings: dict[str, Any] | None = None  # as in `config.toml`
    version: str | None = None  # of dqn-tui
    parent: Parent | None = None


class Weights(NamedTuple):
    header: Header
    tensors: tensorfile.Tensors  # the `state_dict()` of a `QNetwork`

    def for_play(self) -> Weights:
        """Smaller: without the noise that only training uses, and with hidden matrices in float16."""
        architecture, tensors = self.header.architecture, dict(self.tensors)
        if not architecture.plugins:  # which may have noisy layers of their own
            architecture = msgspec.structs.replace(architecture, noisy=False)
            tensors = {name: array for name, array in tensors.items() if not name.endswith("_sigma")}
        for name, array in tensors.items():
            if name.startswith(("network.", "head.hidden.")) and name.endswith(".weight") and array.ndim > 1:
                tensors[name] = array.astype("float16")
        return Weights(msgspec.structs.replace(self.header, architecture=architecture), tensors)


def header_for(settings: Settings, actions: int, step: int, seconds: float, parent: Parent | None) -> Header:
    return Header(
        game=settings.game,
        protocol=Protocol.of(settings, settings.eval_max_frames),
        architecture=Architecture.of(settings, actions),
        step=step,
        seconds=round(seconds, 3),
        settings=settings.values(),
        version=VERSION,
        parent=parent,
    )


class _State(msgspec.Struct, tag_field="kind", tag="checkpoint"):
    """As much of a state's header as its weights need."""

    step: int
    history: dict[str, Any]
    settings: dict[str, Any]
    parent: Parent | None = None


def _of_state(path: Path, header_only: bool) -> Weights:
    from dqn_tui.atari import console

    def migrate(header: dict[str, Any], tensors: migration.Arrays) -> tuple[dict[str, Any], migration.Arrays]:
        if not (run := Run(path.parent.parent)).config.exists():
            raise Damaged(path, "a state of format 1 needs its run's config.toml")
        settings = run.settings()
        return migration.state(header | {"settings": settings.values()}, tensors, settings)

    state, tensors = tensorfile.read(path, _State, migrate, header_only)
    try:
        settings = Settings.stored(state.settings)
        actions = console.action_count(settings.game, settings.full_actions)
        header = header_for(settings, actions, state.step, state.history.get("seconds", 0), state.parent)
    except msgspec.ValidationError, TypeError, KeyError:
        raise Damaged(path, "its settings cannot be read") from None
    return Weights(header, tensorfile.under("online.", tensors))


def read(path: Path, header_only: bool = False) -> Weights:
    """A weights file, or the online network of a state."""
    if path.suffix == ".ckpt" and path.name.startswith("state-"):
        return _of_state(path, header_only)
    return Weights(*tensorfile.read(path, Header, migration.weights, header_only))
