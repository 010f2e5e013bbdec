"""The map as a figure in the paper's style: states coloured by value, and the screens of a few."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from dqn_tui.render import heat, pictures

_FINE = 2  # drawn this much larger and then reduced, since Pillow does not smooth its shapes
_WIDTH, _HEIGHT, _MARGIN, _TOP = (_FINE * n for n in (1500, 1000, 20, 70))
_THUMB, _PITCH, _ROWS = (_FINE * 240, _FINE * 180), _FINE * 228, 4
_INK, _QUIET = (30, 30, 30), (130, 130, 130)


def _examples(points: NDArray[np.float64], values: NDArray[np.float64]) -> list[list[int]]:
    """The best and the worst state, then each as far from those before as can be. In two columns."""
    chosen = [int(values.argmax()), int(values.argmin())]
    while len(chosen) < 2 * _ROWS:
        chosen.append(int(np.linalg.norm(points[:, None] - points[chosen], axis=2).min(1).argmax()))
    chosen.sort(key=lambda state: points[state, 0])
    return [sorted(side, key=lambda state: points[state, 1]) for side in (chosen[:_ROWS], chosen[_ROWS:])]


def draw(
    title: str,
    points: Sequence[tuple[float, float]],
    values: Sequence[float],
    screens_of: Callable[[int], bytes],
) -> Image.Image:
    image = Image.new("RGB", (_WIDTH, _HEIGHT), "white")
    pen, small = ImageDraw.Draw(image), pictures.font(_FINE * 16)
    pen.text((_WIDTH / 2, _MARGIN), title, _INK, pictures.font(_FINE * 22), "ma")
    left = _THUMB[0] + 4 * _MARGIN
    places = np.array(points) * (_WIDTH - 2 * left, _HEIGHT - _TOP - 6 * _MARGIN) + (left, _TOP + _MARGIN)
    low, high = heat.scale(values)
    colours = [tuple(colour) for colour in heat.ramp((np.array(values) - low) / (high - low)).tolist()]
    for place, colour in zip(places.tolist(), colours, strict=True):
        pen.circle(place, 3 * _FINE, colour)

    for side, states in enumerate(_examples(np.array(points), np.array(values))):
        for row, state in enumerate(states):
            x, y = (_MARGIN, _WIDTH - _MARGIN - _THUMB[0])[side], _TOP + row * _PITCH
            indices, palette = pictures.merged(screens_of(state))
            image.paste(Image.fromarray(palette[indices]).resize(_THUMB, Image.Resampling.NEAREST), (x, y))
            pen.rectangle((x, y, x + _THUMB[0], y + _THUMB[1]), outline=colours[state], width=4 * _FINE)
            label = (x + _THUMB[0] / 2, y + _THUMB[1] + 4 * _FINE)
            pen.text(label, f"V = {values[state]:.2f}", _INK, small, "ma")
            pen.line((x + _THUMB[0] * (1 - side), y + _THUMB[1] / 2, *places[state]), _QUIET, _FINE)
            pen.circle(places[state].tolist(), 7 * _FINE, colours[state], _INK, 2 * _FINE)

    length, y = _WIDTH // 4, _HEIGHT - 2 * _MARGIN
    x = (_WIDTH - length) // 2
    image.paste(Image.fromarray(heat.ramp(np.tile(np.linspace(0, 1, length), (_MARGIN * 2 // 3, 1)))), (x, y))
    pen.text((x - _MARGIN / 2, y + _MARGIN / 3), f"V   {low:.2f}", _INK, small, "rm")
    pen.text((x + length + _MARGIN / 2, y + _MARGIN / 3), f"{high:.2f}", _INK, small, "lm")
    return image.reduce(_FINE)
