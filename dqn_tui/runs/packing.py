"""Compressing views that are kept for later: the last minute of a game, or the states on a map."""

from compression import zstd

import msgspec

from dqn_tui.runs.messages import View


def pack(view: View) -> bytes:
    """A few kilobytes, of 200."""
    return zstd.compress(msgspec.msgpack.encode(view), 1)


def unpack(packed: bytes) -> View:
    return msgspec.msgpack.decode(zstd.decompress(packed), type=View)
