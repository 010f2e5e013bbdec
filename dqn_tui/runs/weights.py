"""Weights that stand alone: the header says all that is needed to play them."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from dqn_tui.atari.protocol import Protocol
from dqn_tui.config.architecture import Architecture
from dqn_tui.runs import migration, tensorfile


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


def read(path: Path, header_only: bool = False) -> Weights:
    return Weights(*tensorfile.read(path, Header, migration.weights, header_only))
