"""A picture's colours as those that a terminal has."""

import itertools

import numpy as np
from numpy.typing import NDArray

from dqn_tui.render.symbols import TRUE_COLOUR, Colour

_BASIC = [
    (red * 170 + bright, green * 170 + bright, blue * 170 + bright)
    for bright, blue, green, red in itertools.product((0, 85), (0, 1), (0, 1), (0, 1))
]
_CUBE = list(itertools.product((0, 95, 135, 175, 215, 255), repeat=3))
_XTERM = np.array([*_BASIC, *_CUBE, *((grey,) * 3 for grey in range(8, 239, 10))], np.float32)


def _seen(colours: NDArray[np.float32], vividness: float = 1) -> NDArray[np.float32]:
    """Brightness and two colour differences."""
    red, green, blue = colours.T
    return np.stack(
        [0.3 * red + 0.59 * green + 0.11 * blue, vividness * (red - green), vividness * (blue - green)], 1
    )


def for_terminal(colours: NDArray[np.uint8], depth: int) -> list[Colour]:
    """The nearest to each of `colours` [K, 3] among `depth`. Only the first looks like the first."""
    if depth == TRUE_COLOUR:
        return [(red, green, blue) for red, green, blue in colours.tolist()]
    # Themes redefine the first sixteen. The fewer the colours, the more a hue needs help not to fade.
    start, vividness = (16, 1.15) if depth == 256 else (0, 1.7)
    distances = np.square(
        _seen(colours.astype(np.float32), vividness)[:, None] - _seen(_XTERM[start:depth])
    ).sum(2)
    distances[1:, distances[0].argmin()] = np.inf
    return list((distances.argmin(1) + start).tolist())
