"""Weights that stand alone: the header says all that is needed to play them."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from dqn_tui.architecture import Architecture
from dqn_tui.atari.protocol import Protocol
from dqn_tui.runs import tensorfile


class Header(msgspec.Struct, frozen=True, tag_field="kind", tag="weights"):
    game: str
    protocol: Protocol  # of evaluation
    network: Architecture
    step: int
    evaluation_mean: float | None = None  # what made these the best weights


class Weights(NamedTuple):
    header: Header
    tensors: tensorfile.Tensors  # float32, in PyTorch's usual layout


def read(path: Path) -> Weights:
    return Weights(*tensorfile.read(path, Header))
