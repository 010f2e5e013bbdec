"""Shrinking a screen to a few thousand pixels without losing a shot or a ball.

Averaging dims small things and sampling drops them, while always favouring them clogs a maze. So each
block goes by a vote, and then to a small thing that is moving or that would not be seen at all.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

SCREEN_WIDTH = 160
_SPRITE_VOTE = 2.1  # against 1 for scenery, because sprites have holes
_SCENERY_SHARE = 0.08  # of the screen
_SPECK_REACH, _SPECK_PIXELS = 3, 18  # a small thing has no more pixels than this, this near
_GREYS = 12


class Picture(NamedTuple):
    pixels: NDArray[np.intp]  # [height, width], indices into `colours`
    colours: NDArray[np.uint8]  # [K, 3], the commonest first: that one is the background
    thin: NDArray[np.bool_]  # [height, width]: the thing shown fills little of its block


def frames(screens: bytes) -> NDArray[np.uint8]:
    """A view's screens as an array, [2, height, 160, 3]."""
    return np.frombuffer(screens, np.uint8).reshape(2, -1, SCREEN_WIDTH, 3)


def index_colours(screens: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """[..., 3] to indices and their colours, commonest first. Fifteen bits tell Atari's colours apart."""
    # A screen is a few thousand runs of one colour, which are far quicker to count than its pixels.
    channels = screens.reshape(-1)
    changes = np.flatnonzero(channels[3:] != channels[:-3]) // 3 + 1  # up to three times each
    starts = np.concatenate([[0], changes])
    lengths, runs = np.diff(starts, append=len(channels) // 3), channels.reshape(-1, 3).take(starts, 0)
    keys = (runs >> 3) @ (1 << 10, 1 << 5, 1)
    counts = np.bincount(keys, lengths)
    used = np.flatnonzero(counts > 0)
    used = used[np.argsort(-counts[used], kind="stable")][:256]
    index_of = np.zeros(len(counts), np.uint8)
    index_of[used] = np.arange(len(used))
    indices = index_of.take(keys)
    example = np.zeros(len(used), np.intp)
    example[indices] = np.arange(len(indices))
    return indices.repeat(lengths).reshape(screens.shape[:-1]), runs[example]


@functools.lru_cache(4)
def _blocks(shape: tuple[int, int], height: int, width: int) -> NDArray[np.intp]:
    rows, columns = np.arange(shape[0]) * height // shape[0], np.arange(shape[1]) * width // shape[1]
    return rows[:, None] * width + columns


def _nearby_max(values: NDArray[Any]) -> NDArray[Any]:
    """The maximum over each 3×3 neighbourhood of the last two axes."""
    for _ in range(2):
        spread = values.copy(order="K")
        np.maximum(spread[..., 1:], values[..., :-1], out=spread[..., 1:])
        np.maximum(spread[..., :-1], values[..., 1:], out=spread[..., :-1])
        values = spread.swapaxes(-1, -2)
    return values


def _moving_specks(screen: NDArray[np.uint8], moved: NDArray[np.bool_]) -> tuple[NDArray[np.intp], ...]:
    """The rows and columns of moving pixels that have few of their own colour around them."""
    reach, (height, width) = _SPECK_REACH, screen.shape
    padded = np.pad(screen, reach, mode="edge")

    def differs(down: int, right: int) -> NDArray[np.bool_]:
        return np.asarray(screen != padded[reach + down :, reach + right :][:height, :width])

    narrow = (differs(0, -reach) & differs(0, reach)) | (differs(-reach, 0) & differs(reach, 0))
    rows, columns = np.nonzero(moved & narrow & (screen > 0))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (2 * reach + 1,) * 2)[rows, columns]
    small = (windows == screen[rows, columns][:, None, None]).sum((1, 2)) <= _SPECK_PIXELS
    return rows[small], columns[small]


def colour_screen(screens: NDArray[np.uint8], height: int, width: int) -> Picture:
    """Two consecutive frames [2, H, W, 3] as one picture."""
    if height > screens.shape[1] or width > SCREEN_WIDTH:
        fitted = colour_screen(screens, min(height, screens.shape[1]), min(width, SCREEN_WIDTH))
        return resized(fitted, height, width)
    (earlier, later), colours = index_colours(screens)
    screen = np.maximum(earlier, later)  # the rarer colour, because sprites flicker
    shape = (len(colours), height, width)
    ballots = screen.astype(np.intp) * (height * width) + _blocks(screen.shape, height, width)

    def tally(cast: NDArray[np.intp]) -> NDArray[np.int16]:
        return np.bincount(cast.ravel(), minlength=np.prod(shape)).astype(np.int16).reshape(shape)

    counts = tally(ballots)
    votes = np.where(counts.sum((1, 2)) < _SCENERY_SHARE * screen.size, _SPRITE_VOTE, 1).astype(np.float32)
    pixels = (counts * votes[:, None, None]).argmax(0)

    shown_nearby = _nearby_max(pixels == np.arange(len(colours))[:, None, None])
    shown_nearby[0] = True
    claims = np.maximum(counts * ~shown_nearby, tally(ballots[_moving_specks(screen, earlier != later)]))
    # Among blocks that are two pixels wide, those of one would always lose, and a line would be dotted.
    claims[..., np.bincount(_blocks(screen.shape, height, width)[0]) == 1] *= 2
    # A thing that straddles blocks takes only those that hold most of it.
    colour, row, column = np.nonzero(2 * claims > _nearby_max(claims))
    pixels[row, column] = colour  # where several claim a block, the rarest comes last
    filled = np.take_along_axis(counts, pixels[None], 0)[0]
    return Picture(pixels, colours, filled < 0.3 * screen.size / pixels.size)


def resized(picture: Picture, height: int, width: int) -> Picture:
    """Pixels are repeated. Where there is no room for them all, the later of its colours shows."""
    rows, columns = (
        np.arange(n) * old // n for n, old in zip((height, width), picture.pixels.shape, strict=True)
    )
    pixels = np.maximum.reduceat(np.maximum.reduceat(picture.pixels, rows), columns, axis=1)
    return Picture(pixels, picture.colours, picture.thin[rows][:, columns])


def grey_screen(screen: NDArray[np.uint8], height: int, width: int) -> Picture:
    """The network's input [84, 84] at any size. A block leans to what stands out most in it."""
    background = int(np.bincount(screen.ravel()).argmax())
    rows, columns = np.arange(height) * len(screen) // height, np.arange(width) * len(screen) // width

    def over_blocks(reduce: np.ufunc) -> NDArray[np.int32]:
        return reduce.reduceat(reduce.reduceat(screen.astype(np.int32) - background, rows), columns, axis=1)

    high, low = over_blocks(np.maximum), over_blocks(np.minimum)
    boldest = np.where(high >= -low, high, low)
    contrast = (2 * boldest + (high + low - boldest)) / 3
    # Rounding away from the background keeps a faint thing from merging into it.
    step = 255 / _GREYS
    levels = (np.sign(contrast) * np.ceil(np.abs(contrast) / step)).astype(np.intp)
    offsets = np.roll(np.arange(-_GREYS, _GREYS + 1), -_GREYS)  # 0 first, and negative indices from the end
    greys = np.clip(background + (offsets + np.sign(offsets)) * step, 0, 255).astype(np.uint8)
    return Picture(levels % len(offsets), np.repeat(greys[:, None], 3, axis=1), np.zeros(levels.shape, bool))
