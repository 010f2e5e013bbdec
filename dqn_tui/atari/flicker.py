"""Keeping in the picture the sprites that a game draws only in every third to sixth frame.

The console has two sprites a line, so games show more by turns, and the eye joins them. Joining whole frames
would give every moving thing a trail. So a pixel is kept only if it showed briefly, as it had a turn before.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_LONGEST_TURN = 6  # frames
_BRIEF = 3  # frames: sprites that overlap fill a pixel one after the other
_DOWN, _ACROSS = 5, 3  # how far a sprite may move in a turn
_FLASH_SHARE = 0.05  # of the screen: more than sprites cover
_AGES = 2 * _LONGEST_TURN  # frames that are remembered


class _Blips(NamedTuple):
    """The pixels whose colour showed briefly, and in a certain frame for the last time."""

    places: NDArray[np.intp]  # in the flattened screen
    colours: NDArray[np.int32]
    single: NDArray[np.bool_]  # for that frame alone


class Afterglow:
    """Is given every frame of a game, [height, 160, 3], from its first."""

    def __init__(self, first: NDArray[np.uint8]) -> None:
        height, width, _ = first.shape
        self._frames = deque([first] * _LONGEST_TURN, _LONGEST_TURN)  # by age
        self._time, self._changed_at = 0, np.full(height * width, -_BRIEF)
        self._around = (
            np.arange(-_DOWN, _DOWN + 1)[:, None] * width + np.arange(-_ACROSS, _ACROSS + 1)
        ).ravel()
        none = np.zeros(0, np.intp)
        self._blips = deque([_Blips(none, none.astype(np.int32), none > 0)] * _AGES, _AGES)  # by age, from 1
        self._maps = np.full((_AGES, height * width), -1, np.int32)  # of their colours, in a ring

    def add(self, frame: NDArray[np.uint8]) -> None:
        last = self._frames[0]
        changed = np.flatnonzero(frame != last) // 3
        changed = changed[np.append(True, changed[1:] != changed[:-1])] if len(changed) else changed
        self._time += 1
        lasted = self._time - self._changed_at[changed]
        self._changed_at[changed] = self._time
        places = changed[brief := lasted <= _BRIEF]
        blips = _Blips(places, _colours(last, places), lasted[brief] == 1)
        row = self._maps[self._time % _AGES]
        row[self._blips[-1].places] = -1
        row[places] = blips.colours
        self._frames.appendleft(frame)
        self._blips.appendleft(blips)

    def screens(self) -> NDArray[np.uint8]:
        """The last two frames, [2, height, 160, 3]. The earlier also has the sprites that await a turn."""
        screens = np.stack([self._frames[1], self._frames[0]])
        for age in range(_LONGEST_TURN - 1, 1, -1):
            if 0 < len(self._blips[age - 1].places) < _FLASH_SHARE * len(self._changed_at):
                places = self._waiting(age)
                screens[0].reshape(-1, 3)[places] = self._frames[age].reshape(-1, 3)[places]
        return screens

    def _waiting(self, age: int) -> NDArray[np.intp]:
        """The pixels of the sprites whose last turn was this many frames ago."""
        places, colours, single = self._blips[age - 1]
        gone = (self._changed_at[places] < self._time) & (colours != _colours(self._frames[0], places))
        places, colours, single = places[gone], colours[gone], single[gone]
        # [age, pixel, neighbour]: whether the same colour blipped there then.
        rows = (self._time + 1 - np.arange(age + _LONGEST_TURN + 1)) % _AGES
        neighbours = places[:, None] + self._around
        same = self._maps.take(neighbours, axis=1, mode="wrap")[rows] == colours[:, None]
        near, here = same.any(2), same[:, :, len(self._around) // 2]
        near[0] = True  # what blips in the newest frame is not yet known
        # A turn longer than `age` ago, and the shorter turns, after which it would have been drawn again.
        longer, shorter = slice(2 * age + 1, None), slice(age + 1, 2 * age + 1)
        # Any thin thing that moves slowly lingers near where it lingered before, but not in the same pixel.
        comes_by_turns = np.where(single, near, here)[longer].any(0)
        drawn_since = (near[shorter] & near[age - 1 :: -1]).any(0)
        return np.asarray(places[comes_by_turns & ~drawn_since])


def _colours(frame: NDArray[np.uint8], places: NDArray[np.intp]) -> NDArray[np.int32]:
    """A number for the colour of each of these pixels."""
    return np.asarray(frame.reshape(-1, 3).take(places, axis=0) @ np.array([1 << 16, 1 << 8, 1], np.int32))
