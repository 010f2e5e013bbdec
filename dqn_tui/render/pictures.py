"""What the GIF and the map's figure share: whole screens, and lettering."""

import functools

import numpy as np
from numpy.typing import NDArray
from PIL import ImageFont

from dqn_tui.render import shrink


def merged(screens: bytes) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """A view's two frames as one, without flicker: indices [height, 160], and their colours."""
    (earlier, later), colours = shrink.index_colours(shrink.frames(screens))
    return np.maximum(earlier, later), colours


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
