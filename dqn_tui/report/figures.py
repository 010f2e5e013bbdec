"""The report's figures, after the paper's Figures 2 and 3."""

import math
from collections.abc import Sequence
from typing import Any, BinaryIO, Literal

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from dqn_tui.report import statistics, tables
from dqn_tui.report.gather import Study
from dqn_tui.report.statistics import HUMAN_LEVEL
from dqn_tui.text import units

_LINEAR_TO = 200  # percent; past it the axis is logarithmic, where the paper breaks it
_SAVING: dict[str, Any] = {"format": "png", "dpi": 100, "pil_kwargs": {"compress_level": 3}}
_PANEL_WIDTH, _PANEL_HEIGHT, _LEGEND_LINE = 3.0, 2.1, 0.24  # inches
_COLOURS = 10  # that matplotlib has for lines
_LETTERS_PER_INCH = 12  # at 10 points
_QUIET = "#555555"


def _colour(index: int) -> str:
    return f"C{index}" if index < _COLOURS else "#bbbbbb"


def _legend(figure: Figure, title: str, study: Study, steps: Sequence[str]) -> None:
    """A label that is too long is set smaller, since its end may be all that tells it from another."""
    named = zip(study.variants[:_COLOURS], steps, strict=False)
    labels = [f"{words}: {variant.label}".replace("$", r"\$") for variant, words in named]
    if others := len(study.variants) - len(labels):
        labels.append(f"{others} more, which the tables name")
    size = 10 * min(1, _LETTERS_PER_INCH * figure.get_figwidth() / max(map(len, labels)))
    lines = [Line2D([], [], color=_colour(index), linewidth=4) for index in range(len(labels))]
    figure.legend(
        lines, labels, loc="upper center", frameon=False, fontsize=size, title=title, title_fontsize=12
    )


def _legend_height(study: Study) -> float:
    return 0.5 + _LEGEND_LINE * min(len(study.variants), _COLOURS + 1)


def ranking(study: Study, file: BinaryIO) -> None:
    rankings = [dict(tables.ranking(variant)) for variant in study.variants]
    games = list(dict.fromkeys(game for levels in rankings for game in levels))
    body = max(1, len(games) * min(0.5, 0.12 + 0.08 * len(rankings)))
    height, thickness = body + _legend_height(study) + 0.9, 0.8 / len(rankings)
    figure = Figure((9, height))
    axes = figure.add_axes((0.2, 0.6 / height, 0.72, body / height))
    for index, levels in enumerate(rankings):
        places = [games.index(game) - 0.4 + (index + 0.5) * thickness for game in levels]
        bars = axes.barh(places, list(levels.values()), thickness, color=_colour(index))
        if len(games) * len(rankings) <= 120:
            axes.bar_label(bars, [f"{round(level):,}%" for level in levels.values()], padding=3, fontsize=7)
    low, high = axes.get_xlim()
    axes.set_xscale("symlog", linthresh=_LINEAR_TO, linscale=1.2)
    ticks = [tick for tick in (-100, 0, 50, 100, 150, 200, 1000, 5000) if low <= tick <= max(high, 100)]
    axes.set_xticks(ticks, [f"{tick:,}%" for tick in ticks])
    axes.set_xticks([], minor=True)
    axes.set_xlim(low, max(high, 105))
    axes.set_yticks(range(len(games)), games, fontsize=9)
    axes.set_ylim(len(games) - 0.4, -0.6)
    axes.axvline(HUMAN_LEVEL, color="black", linestyle="--", linewidth=1)
    axes.text(HUMAN_LEVEL, -0.7, "human level", ha="center", va="bottom", fontsize=9)
    axes.spines[["top", "right"]].set_visible(False)
    steps = [f"{tables.steps(v.ranked())} steps" if v.ranked() else "No score" for v in study.variants]
    _legend(figure, "Normalised score: random play is 0%, the human 100%", study, steps)
    figure.savefig(file, **_SAVING)


def curves(study: Study, kind: Literal["returns", "average_q"], file: BinaryIO) -> None:
    """A panel for each game. They share one Axes, measured in inches: 57 of their own take seconds."""
    games = sorted({game for variant in study.variants for game in variant.games})
    columns = min(len(games), max(3, math.ceil(math.sqrt(len(games)) * 0.8)))
    scale = 2 if len(games) <= 2 else 1
    panel = np.array((_PANEL_WIDTH, _PANEL_HEIGHT)) * scale
    width = max(7, columns * panel[0])
    height = math.ceil(len(games) / columns) * panel[1] + _legend_height(study)
    figure = Figure((width, height))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
    axes.set_axis_off()

    def label(place: Any, text: str, across: str, size: int = 8, colour: str = _QUIET) -> None:
        axes.text(place[0], place[1], text, ha=across, va="center", size=size, color=colour)

    lines, areas, colours, rules = [], [], [], []
    for number, game in enumerate(games):
        row, column = divmod(number, columns)
        left = (width - columns * panel[0]) / 2 + column * panel[0] + 0.6
        corner = np.array((left, height - _legend_height(study) - (row + 1) * panel[1] + 0.35))
        size = panel - (0.85, 0.7)
        label(corner + size * (0.5, 1) + (0, 0.15), game, "center", 10, "black")
        bands = {
            index: band
            for index, variant in enumerate(study.variants)
            if (band := statistics.band([getattr(result, kind) for result in variant.games.get(game, [])]))
        }
        if not bands:
            continue
        low = min(band.low.min() for band in bands.values())
        high = max(band.high.max() for band in bands.values())
        levels = MaxNLocator(3 * scale, steps=[1, 2, 5, 10]).tick_values(low, max(high, low + 1e-3))
        last = max(1, *(r.trained_steps for index in bands for r in study.variants[index].games[game]))
        origin, factor = np.array((0, levels[0])), size / (last, levels[-1] - levels[0])
        for level in levels:
            rules.append((np.array([(0, level), (last, level)]) - origin) * factor + corner)
            label(rules[-1][0] - (0.06, 0), units.brief(level), "right")
        label(corner - (0, 0.15), "0", "left")
        label(corner + size * (1, 0) - (0, 0.15), f"{units.count(last)} steps", "right")
        for index, band in bands.items():
            mean, lower, upper = ((np.stack([band.steps, y], 1) - origin) * factor + corner for y in band[1:])
            lines.append(mean)
            areas.append(np.concatenate([lower, upper[::-1]]))
            colours.append(_colour(index))
    axes.add_collection(LineCollection(rules, colors="#dddddd", linewidths=0.8))
    axes.add_collection(PolyCollection(areas, facecolors=colours, alpha=0.2))
    axes.add_collection(LineCollection(lines, colors=colours, linewidths=1.5))
    name = "Score of training games" if kind == "returns" else "Average Q"
    steps = [f"{tables.trained_steps(variant.results)} steps" for variant in study.variants]
    _legend(figure, f"{name}: the mean of the seeds, and their range", study, steps)
    figure.savefig(file, **_SAVING)
