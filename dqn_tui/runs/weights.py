"""Weights that stand alone: the header says all that is needed to play them."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from dqn_tui.atari.protocol import Protocol
from dqn_tui.config.architecture import Architecture
from dqn_tui.runs import tensorfile


class Header(msgspec.Struct, frozen=True, tag_field="kind", tag="weights"):
    game: str
    protocol: Protocol  # of evaluation
    network: Architecture
    step: int
    evaluation_mean: float | None = None  # what made these the best weights


class Weights(NamedTuple):
    header: Header
    tensors: tensorfile.Tensors  # in PyTorch's usual layout

    def for_play(self, dtype: str) -> Weights:
        """Without the noise that only training uses, and with the large tensors as `dtype`."""
        header = msgspec.structs.replace(
            self.header, network=msgspec.structs.replace(self.header.network, noisy=False)
        )
        tensors = {
            name: array.astype(dtype if array.ndim == 4 or name.startswith("lstm") else "float32")
            for name, array in self.tensors.items()
            if not name.endswith("_sigma")
        }
        return Weights(header, tensors)


def read(path: Path) -> Weights:
    return Weights(*tensorfile.read(path, Header))
