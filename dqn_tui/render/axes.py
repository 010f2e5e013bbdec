"""A chart's axes: where a value goes, and which values are written beside them."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dqn_tui.render import braille
from dqn_tui.render.series import Floats
from dqn_tui.text import units

Axis = Literal["steps", "time"]
_MOST_DECADES = 9  # between zero and the largest value, on a log scale that has to cross zero
_ROUND_SECONDS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14_400, 21_600, 43_200)
_DAY = 86_400
_TICK_CELLS = 12


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def _multiples(step: float, low: float, high: float) -> list[float]:
    return [step * number for number in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _exact(value: float) -> str:
    """With every digit that it has: 250k, 1.245M, 0.0125."""
    for suffix, scale in (("", 1e12), ("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(value) >= scale:
            return f"{value / scale:.10g}{suffix}" if suffix else f"{value:.10g}"
    return f"{value + 0:.10g}"


def clock(seconds: float) -> str:
    """To the second, in little room: 45s, 3m20s, 1d4h."""
    rest, parts = round(seconds), []
    for unit, length in (("d", _DAY), ("h", 3600), ("m", 60), ("s", 1)):
        count, rest = divmod(rest, length)
        parts += [f"{count}{unit}"] if count else []
    return "".join(parts) or "0s"


def ticks(axis: Axis, start: float, end: float, width: int) -> str:
    """A row of `width` characters, with round values of x centred on their places."""
    least = max(1, (end - start) * _TICK_CELLS / width)
    step = _round_step(least)
    if axis == "time":
        step = next((s for s in _ROUND_SECONDS if s >= least), _DAY * _round_step(least / _DAY))
    row = ""
    for value in _multiples(step, start, end):
        text = clock(value) if axis == "time" else _exact(value)
        place = max(0, min(width - len(text), int((value - start) / (end - start) * width) - len(text) // 2))
        if len(text) <= width and (not row or place > len(row)):
            row = row.ljust(place) + text
    return row.ljust(width)


class Scale(NamedTuple):
    """The y axis."""

    low: float
    high: float
    log: bool = False
    linear_within: float = 0  # a log scale that reaches zero is linear this near to it, and goes on below

    @classmethod
    def around(cls, values: Floats, log: bool) -> Scale:
        low, high = float(values.min()), float(values.max())
        if high - low <= 1e-6 * max(abs(low), abs(high)):
            margin = abs(high) / 10 or 1
            low, high = low - margin, high + margin
        if not log or low > 0:
            return cls(low, high, log)
        largest = max(-low, high)
        smallest = float(np.abs(values[values != 0]).min(initial=largest))
        return cls(low, high, log, max(smallest, largest / 10**_MOST_DECADES))

    def _bent(self, values: ArrayLike) -> Floats:
        numbers = np.asarray(values, float)
        if self.linear_within:
            return np.asarray(np.arcsinh(numbers / self.linear_within))
        return np.log(numbers.clip(1e-300)) if self.log else numbers

    def shares(self, values: ArrayLike) -> Floats:
        """0 at the bottom and 1 at the top."""
        low, high = self._bent([self.low, self.high])
        return np.asarray((self._bent(values) - low) / (high - low))

    def row(self, value: float, height: int) -> int:
        return int(braille.place(1 - self.shares([value]), height)[0])

    def labels(self, height: int) -> dict[int, str]:
        """By row: the two ends, and round values between them where there is room."""
        if height < 2:
            return {}
        span, largest = self.high - self.low, max(-self.low, self.high)
        places = 1 - math.floor(math.log10(span))
        labels = {
            row: units.brief(value) if span > largest / 5 else _exact(round(value, places))
            for row, value in ((0, self.high), (height - 1, self.low))
        }
        values = _multiples(_round_step(span / max(2.5, height / 3)), self.low, self.high)
        if self.log:
            least = math.floor(math.log10(self.linear_within or self.low))
            decades = [10.0**power for power in range(least, math.ceil(math.log10(largest)) + 1)]
            values = [0, *(m * decade for m in (1, -1, 3, -3) for decade in decades), *values]
        for value in values if height >= 7 else ():
            row = self.row(value, height)
            if self.low < value < self.high and not labels.keys() & {row - 1, row, row + 1}:
                labels[row] = _exact(value)
        return labels
