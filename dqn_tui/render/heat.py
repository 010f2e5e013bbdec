"""Colours that stand for numbers: saliency over a screen, and values on a map."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dqn_tui.render.shrink import Picture

_LEVELS = (110, 160, 210)  # of saliency out of 255, at which the glow gets a step brighter
_PERCENTILES = (85, 94, 98)  # and no lower than these, or a diffuse saliency would hide the screen
_GLOWS = np.array([(135, 0, 0), (215, 60, 0), (255, 175, 0)])
_THROUGH = 0.55  # how much of a thing's brightness shows under the glow
# Mid-tones, which read on a dark background and on a light one.
_RAMP = np.array([(40, 80, 235), (0, 165, 225), (0, 190, 110), (215, 200, 0), (255, 130, 0), (235, 20, 40)])


def overlay(picture: Picture, saliency: NDArray[np.uint8]) -> Picture:
    """The picture in greys, glowing where `saliency` [84, 84] is high."""
    height, width = picture.pixels.shape
    rows, columns = ((2 * np.arange(n) + 1) * len(saliency) // (2 * n) for n in (height, width))
    levels = np.digitize(
        saliency[rows][:, columns], np.maximum(_LEVELS, np.percentile(saliency, _PERCENTILES))
    )
    brightness = picture.colours.max(1, keepdims=True).astype(int)
    # Things are told from the background by how they differ from it, whichever is the brighter.
    contrast = np.clip(60 + np.abs(brightness - brightness[0]), 0, 230) * np.ones(3)
    contrast[0] = 0
    glows = [glow + _THROUGH * contrast * (255 - glow) / 180 for glow in _GLOWS]
    colours = np.concatenate([0.75 * contrast, *glows]).astype(np.uint8)
    return Picture(picture.pixels + levels * len(contrast), colours, picture.thin)


def ramp(shares: ArrayLike) -> NDArray[np.uint8]:
    """From blue at 0 to red at 1: [..., 3]."""
    places, stops = np.asarray(shares, float), np.linspace(0, 1, len(_RAMP))
    return np.stack([np.interp(places, stops, channel) for channel in _RAMP.T], -1).astype(np.uint8)


def scale(values: ArrayLike) -> tuple[float, float]:
    """The ends of the ramp. A few states just before a death or a bonus must not take most of it."""
    low, high = np.percentile(np.asarray(values, float), (2, 98))
    return float(low), float(max(high, low + 1e-9))
