"""Views kept to be looked at later: the last minute of a game, or the states on a map."""

import msgspec
import zstandard

from dqn_tui.runs.messages import View


def pack(view: View) -> bytes:
    """A few kilobytes, of 200."""
    # Copied, because the compressor's result keeps the room that the worst case would have needed.
    return bytes(memoryview(zstandard.compress(msgspec.msgpack.encode(view), 1)))


def unpack(packed: bytes) -> View:
    return msgspec.msgpack.decode(zstandard.decompress(packed), type=View)


class Map(msgspec.Struct, frozen=True, tag=True, eq=False):
    """Visited states, placed by a t-SNE of the last hidden layer. Equal only to itself."""

    game: str
    action_names: tuple[str, ...]
    step: int  # of the weights
    points: list[tuple[float, float]]  # in the unit square
    values: list[float]
    views: list[bytes]  # packed
