"""What the GIF, the map's figure and a terminal's pixels share: whole screens, and lettering."""

import functools

import numpy as np
from numpy.typing import NDArray
from PIL import ImageFont

from dqn_tui.render import shrink


def merged(screens: bytes) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """A view's two frames as one, without flicker: indices [height, 160], and their colours."""
    (earlier, later), colours = shrink.index_colours(shrink.frames(screens))
    return np.maximum(earlier, later), colours


def greys(screen: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The network's input as indices and their colours, with the background's first."""
    background = np.uint8(np.bincount(screen.ravel()).argmax())
    return screen - background, (np.arange(256, dtype=np.uint8) + background)[:, None].repeat(3, 1)


def whole(pixels: NDArray[np.uint8], colours: NDArray[np.uint8], height: int, width: int) -> shrink.Picture:
    """With every pixel, if they fit in `height` and `width`."""
    picture = shrink.Picture(pixels.astype(np.intp), colours, np.zeros(pixels.shape, bool))
    shape = min(height, pixels.shape[0]), min(width, pixels.shape[1])
    return picture if shape == pixels.shape else shrink.resized(picture, *shape)


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
