"""A frame of a recording: the screen, with the score and the Q-values beside it, or several screens."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from dqn_tui.render import gif, pictures, series
from dqn_tui.text import units

_WIDE, _TALL = 3, 2  # of an Atari pixel, which is wider than it is tall
_SIDE, _MARGIN, _TABLE_TOP = 280, 16, 96
_NAME_WIDTH, _VALUE_WIDTH = 118, 46
_CAPTION, _GAP, _MOST_ACROSS = 40, 8, 4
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


def _write(
    canvas: NDArray[np.uint8], text: str, x: int, y: int, size: int, ink: int, right: bool = False
) -> None:
    letters = _lettering(text, size, ink)[:, : canvas.shape[1] - 2 * _MARGIN]
    x -= letters.shape[1] if right else 0
    canvas[y : y + len(letters), x : x + letters.shape[1]] = letters


def side_by_side(tiles: Sequence[NDArray[np.uint8]]) -> NDArray[np.uint8]:
    """In one row, or in several of equal length. Games differ in height."""
    rows = math.ceil(len(tiles) / _MOST_ACROSS)
    across = math.ceil(len(tiles) / rows)
    height, width = max(map(len, tiles)), tiles[0].shape[1] + _GAP
    frame = np.zeros((rows * height, across * width - _GAP), np.uint8)
    for index, tile in enumerate(tiles):
        y, x = index // across * height, index % across * width
        frame[y : y + len(tile), x : x + tile.shape[1]] = tile
    return frame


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

    def _screen(self, screens: bytes) -> NDArray[np.uint8]:
        indices, colours = pictures.merged(screens)
        places = np.array([self._place(colour.tobytes()) for colour in colours], np.uint8)
        return places[indices].repeat(_WIDE, 1).repeat(_TALL, 0)

    def tile(self, screens: bytes, caption: str, score: float, ended: bool) -> NDArray[np.uint8]:
        """One of several games, under its caption and its score."""
        screen = self._screen(screens)
        top = np.zeros((_CAPTION, screen.shape[1]), np.uint8)
        points, end = ("ended at " if ended else "") + units.score(score), screen.shape[1] - _MARGIN
        _write(top[:, : end - _lettering(points, 20, _TEXT).shape[1]], caption, _MARGIN, 8, 20, _BLUE)
        _write(top, points, end, 8, 20, _AMBER if ended else _TEXT, right=True)
        return np.vstack([top, screen])

    def frame(
        self, screens: bytes, score: float, lives: int, q_values: Sequence[float], action: int, random: bool
    ) -> NDArray[np.uint8]:
        screen = self._screen(screens)
        side = np.zeros((len(screen), _SIDE), np.uint8)
        write, end = functools.partial(_write, side), _SIDE - _MARGIN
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
