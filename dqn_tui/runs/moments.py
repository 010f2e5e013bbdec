"""Views kept to be looked at later: the last minute of a game, or the states on a map."""

from compression import zstd

import msgspec

from dqn_tui.runs.messages import View


def pack(view: View) -> bytes:
    """A few kilobytes, of 200."""
    return zstd.compress(msgspec.msgpack.encode(view), 1)


def unpack(packed: bytes) -> View:
    return msgspec.msgpack.decode(zstd.decompress(packed), type=View)


class Map(msgspec.Struct, frozen=True, tag=True, eq=False):
    """Visited states, placed by a t-SNE of the last hidden layer. Equal only to itself."""

    game: str
    action_names: tuple[str, ...]
    step: int  # of the weights
    points: list[tuple[float, float]]  # in the unit square
    values: list[float]
    views: list[bytes]  # packed
