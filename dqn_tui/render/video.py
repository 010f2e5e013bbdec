"""A frame of a recording: the screen, with the score and the Q-values beside it."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from dqn_tui.render import gif, pictures, series
from dqn_tui.text import units

_WIDE, _TALL = 3, 2  # of an Atari pixel, which is wider than it is tall
_SIDE, _MARGIN, _TABLE_TOP = 280, 16, 96
_NAME_WIDTH, _VALUE_WIDTH = 118, 46
_SHADES = 8  # of each ink, from the background up, for smooth lettering
_BACKGROUND = np.array((16, 18, 22))
_INKS = np.array([(225, 225, 225), (140, 145, 150), (0, 175, 215), (0, 205, 115), (225, 180, 0)])
_TEXT, _QUIET, _BLUE, _GREEN, _AMBER = range(len(_INKS))


@functools.lru_cache(2048)
def _lettering(text: str, size: int, ink: int) -> NDArray[np.uint8]:
    mask = Image.new("L", (int(pictures.font(size).getlength(text)) + 1, size * 5 // 4))
    ImageDraw.Draw(mask).text((0, 0), text, 255, pictures.font(size))
    shade = np.asarray(mask) // (256 // _SHADES)
    return np.asarray(np.where(shade, ink * _SHADES + shade, 0), np.uint8)


class Painter:
    """Gives each colour a lasting place in one palette. The console has 128."""

    def __init__(self, game: str, action_names: Sequence[str]) -> None:
        self._game, self._action_names = game, action_names
        shades = _BACKGROUND + np.linspace(0, 1, _SHADES)[:, None] * (_INKS[:, None] - _BACKGROUND)
        self.palette = shades.astype(np.uint8).tobytes()
        self._places: dict[bytes, int] = {}

    def _place(self, colour: bytes) -> int:
        if colour not in self._places and len(self.palette) // 3 < gif.UNCHANGED:
            self._places[colour] = len(self.palette) // 3
            self.palette += colour
        return self._places.get(colour, 0)

    def frame(
        self, screens: bytes, score: float, lives: int, q_values: Sequence[float], action: int, random: bool
    ) -> NDArray[np.uint8]:
        indices, colours = pictures.merged(screens)
        places = np.array([self._place(colour.tobytes()) for colour in colours], np.uint8)
        screen = places[indices].repeat(_WIDE, 1).repeat(_TALL, 0)
        side = np.zeros((len(screen), _SIDE), np.uint8)

        def write(text: str, x: int, y: int, size: int, ink: int, right: bool = False) -> None:
            letters = _lettering(text, size, ink)[:, : _SIDE - 2 * _MARGIN]
            x -= letters.shape[1] if right else 0
            side[y : y + len(letters), x : x + letters.shape[1]] = letters

        end = _SIDE - _MARGIN
        write(self._game, _MARGIN, 12, 15, _QUIET)
        write(units.score(score), _MARGIN, 32, 26, _TEXT)
        write(f"lives {lives}" if lives else "", end, 42, 15, _QUIET, right=True)
        write(
            "Q-values" + (", acting at random" if random else ""),
            _MARGIN,
            74,
            13,
            _AMBER if random else _QUIET,
        )
        write(f"V {max(q_values):.2f}", end, 74, 13, _TEXT, right=True)
        pitch = min(48, (len(side) - _TABLE_TOP - 10) // len(q_values))
        names = min(_NAME_WIDTH, 18 + 8 * max(map(len, self._action_names)))
        left, room = _MARGIN + names, end - _VALUE_WIDTH - _MARGIN - names
        for index, (name, share) in enumerate(zip(self._action_names, series.shares(q_values), strict=True)):
            y = _TABLE_TOP + (pitch - 12) // 2 + index * pitch
            ink = (_AMBER if random else _GREEN) if index == action else 0
            write((">" if index == action else ""), _MARGIN, y, 12, ink)
            write(name, _MARGIN + 10, y, 12, ink)
            side[y + 3 : y + 12, left : left + room] = _QUIET * _SHADES + 1
            side[y + 3 : y + 12, left : left + round(share * room)] = ((ink or _BLUE) + 1) * _SHADES - 1
            write(f"{q_values[index]:.2f}", end, y, 12, ink or _QUIET, right=True)
        return np.hstack([screen, side])
