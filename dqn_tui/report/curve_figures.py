"""Learning curves, with a panel for each game, after the DQN paper's Figure 2.

The panels share one Axes that is measured in inches, since 57 of their own take seconds to draw.
"""

import math
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dqn_tui.report import look, statistics
from dqn_tui.report.statistics import Array, Band
from dqn_tui.report.study import Study
from dqn_tui.text import units

type Kind = Literal["returns", "returns_by_time", "average_q"]
_TIME_UNITS = (("days", 86_400), ("hours", 3600), ("minutes", 60), ("seconds", 1))
_MARGIN, _TICK = 0.22, 0.04  # inches
_LEFT, _BELOW, _RIGHT, _ABOVE = 0.42, 0.22, 0.18, 0.26  # around a panel's plot


class Curve(NamedTuple):
    band: Band
    end: float  # of training, which may be after its last game
    fork: float | None
    colour: Any


def _curves(study: Study, game: str, kind: Kind) -> list[Curve]:
    curves, timed = [], kind == "returns_by_time"
    for variant in study.variants:
        results = variant.games.get(game, [])
        if band := statistics.band([getattr(result, kind) for result in results], together=timed):
            end = band.x[-1] if timed else max(result.trained_steps for result in results)
            origins = [result.fork.origin for result in results if result.fork and result.fork.root]
            fork = max((origin.seconds if timed else origin.step for origin in origins), default=None)
            curves.append(Curve(band, end, fork, look.colour(study, variant)))
    return curves


def _ticks(low: float, high: float, most: int) -> Array:
    """Round numbers, from one at or below `low` to one at or above `high`."""
    span = max(high - low, abs(low) / 10) or 1  # so that a flat curve's labels still differ
    return np.asarray(MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, low + span))


def _split(band: Band, at: float) -> tuple[Band, Band]:
    x = np.sort(np.append(band.x, np.clip(at, band.x[0], band.x[-1])))
    columns = np.array([x, *(np.interp(x, band.x, y) for y in band[1:])])
    return Band(*columns[:, x <= at]), Band(*columns[:, x >= at])


def _panel(axes: Axes, corner: Array, size: Array, curves: list[Curve], x_unit: float) -> None:
    low, high = min(c.band.low.min() for c in curves), max(c.band.high.max() for c in curves)
    levels, end = _ticks(low, high, round(3 * size[1]) + 1), max(1e-3, *(curve.end for curve in curves))

    def placed(x: Any, y: Any) -> Array:
        shares = np.stack(np.broadcast_arrays(x / end, (y - levels[0]) / np.ptp(levels)), -1)
        return np.asarray(corner + shares * size)

    marks = [x for x in _ticks(0, end / x_unit, round(2 * size[0]) + 1) if x * x_unit <= end]
    left, bottom = placed(0, levels), placed(np.multiply(marks, x_unit), levels[0])
    for level, (x, y) in zip(levels, left, strict=True):
        axes.text(
            x - 1.5 * _TICK,
            y,
            f"{level:g}" if abs(level) < 1000 else units.count(level),
            ha="right",
            va="center",
        )
    for mark, (x, y) in zip(marks, bottom, strict=True):
        axes.text(x, y - 2 * _TICK, units.count(mark), ha="center", va="top")
    frame = [[left[-1], corner, corner + size * (1, 0)], *np.stack([bottom, bottom - (0, _TICK)], 1)]
    grid = np.stack([left, left + size * (1, 0)], 1)
    axes.add_collection(LineCollection(list(grid), colors=look.GRID, linewidths=0.6, zorder=0), autolim=False)
    axes.add_collection(LineCollection(frame, colors="black", linewidths=0.7), autolim=False)
    areas = []
    for band, _, fork, colour in curves:
        if fork is not None:  # before it, the curve is its parent's
            before, band = _split(band, fork)
            axes.plot(*placed(before.x, before.middle).T, ":", color=colour, linewidth=1)
        dot = "o" if fork is not None or not np.ptp(band.x) else ""
        line = placed(band.x, band.middle).T
        axes.plot(*line, color=colour, linewidth=1.3, marker=dot, markersize=4, markevery=len(band.x) + 1)
        areas.append(np.concatenate([placed(band.x, band.low), placed(band.x, band.high)[::-1]]))
    colours = [curve.colour for curve in curves]
    axes.add_collection(PolyCollection(areas, facecolors=colours, alpha=0.2), autolim=False)


def curves(study: Study, kind: Kind) -> Figure | None:
    games = sorted({game for variant in study.variants for game in variant.games})
    if not (panels := {game: found for game in games if (found := _curves(study, game, kind))}):
        return None
    columns = 2 if len(panels) == 4 else min(len(panels), max(3, math.ceil(0.75 * len(panels) ** 0.5)))
    width = look.COLUMN_WIDTH if columns == 1 else max(look.PAGE_WIDTH, 1.6 * columns)
    panel = np.array((1, 0.6 if columns == 1 else 0.75)) * (width - _MARGIN) / columns
    height = _MARGIN + math.ceil(len(panels) / columns) * panel[1]
    figure = look.with_legend(study, [(variant, variant.label) for variant in study.variants], width, height)
    axes = figure.add_axes((0, 0, 1, height / figure.get_figheight()), xlim=(0, width), ylim=(0, height))
    axes.set_axis_off()

    x_label, x_unit = "Steps", 1
    if kind == "returns_by_time":
        longest = max(curve.end for found in panels.values() for curve in found)
        name, x_unit = next((unit for unit in _TIME_UNITS if longest >= 2 * unit[1]), _TIME_UNITS[-1])
        x_label = f"Training time ({name})"
    y_label = "Average Q" if kind == "average_q" else "Training score"
    axes.text((width + _MARGIN + _LEFT - _RIGHT) / 2, 0.06, x_label, ha="center", size=9)
    axes.text(0.06, (height + _MARGIN) / 2, y_label, va="center", rotation=90, size=9)
    size = panel - (_LEFT + _RIGHT, _BELOW + _ABOVE)
    for number, (game, found) in enumerate(panels.items()):
        row, column = divmod(number, columns)
        corner = np.array((_MARGIN + column * panel[0] + _LEFT, height - (row + 1) * panel[1] + _BELOW))
        axes.text(corner[0] + size[0] / 2, corner[1] + size[1] + 0.07, game, ha="center", size=9)
        _panel(axes, corner, size, found, x_unit)
    return figure
