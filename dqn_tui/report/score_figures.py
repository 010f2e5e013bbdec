"""Figures of final scores: the DQN paper's Figure 3, and those of Agarwal et al. 2021."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dqn_tui.report import comparisons, look, statistics, tables
from dqn_tui.report.statistics import HUMAN_LEVEL, Estimate
from dqn_tui.report.study import Study, Variant

_LINEAR_TO = 200  # percent; past it the axis is logarithmic, where the paper breaks it
_SCORE = "Human-normalised score"
_AGGREGATES = {
    "interquartile_mean": "IQM",
    "median": "Median",
    "mean": "Mean",
    "optimality_gap": "Optimality gap",
}
_PAGE_HEIGHT, _THINNEST_LABELLED = 7.8, 0.08  # inches
_BOTTOM = 0.45  # for an axis and its name


def _axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Placed in inches. A layout engine would draw each figure twice."""
    across, up = figure.get_size_inches()
    return figure.add_axes((left / across, bottom / up, width / across, height / up))


def _score_axis(axes: Axes, low: float, high: float) -> None:
    if max(high, -low) > 1.5 * _LINEAR_TO:
        axes.set_xscale("symlog", linthresh=_LINEAR_TO, linscale=1.2)
        axes.set_xticks([-10_000, -1000, -200, 0, 100, 200, 1000, 10_000, 100_000])
        axes.set_xticks([], minor=True)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    axes.set_xlim(low, high)
    axes.xaxis.set_major_formatter(lambda level, _: f"{level:,g}%")
    axes.set_xlabel(_SCORE, size=9)


def _scope(group: Sequence[Variant]) -> str:
    first, *others = group[0].normalised()
    return f"{f'{len(others) + 1} games' if others else first}, {group[0].protocol.name} protocol"


def _intervals(
    axes: Axes, estimates: Sequence[Estimate], colours: Sequence[Any], labels: Sequence[str]
) -> None:
    """A row for each: its interval as a bar, and a mark at its value."""
    low, high = np.transpose([interval or (value, value) for value, interval in estimates])
    rows = np.arange(len(estimates))
    axes.use_sticky_edges = False
    axes.barh(rows, high - low, 0.5, low, color=colours, alpha=0.6)
    axes.scatter([value for value, _ in estimates], rows, 22, colours, edgecolors="black", linewidths=0.6)
    axes.set_yticks(rows[: len(labels)], labels)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.margins(x=0.12)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.set_axisbelow(True)
    axes.grid(axis="x", color=look.GRID, linewidth=0.6)


def _rows_height(labels: Sequence[str]) -> float:
    return len(labels) * look.LINE_HEIGHT * (1.7 + max(label.count("\n") for label in labels))


def ranking(study: Study) -> Figure | None:
    if not (variants := [variant for variant in study.variants if variant.normalised()]):
        return None
    rankings = [dict(tables.ranking(variant)) for variant in variants]
    games = list(dict.fromkeys(game for levels in rankings for game in levels))
    row = min(0.04 + 0.1 * len(rankings), max(0.125, _PAGE_HEIGHT / len(games)))
    body, thickness = max(0.8, row * len(games)), 0.8 / len(rankings)
    mixed = len({variant.protocol.name for variant in variants}) > 1
    labels = [(v, look.with_steps(v) + (f", {v.protocol.name} protocol" if mixed else "")) for v in variants]
    figure = look.with_legend(study, labels, look.PAGE_WIDTH, _BOTTOM + body + 0.2)
    axes = _axes(figure, 1.3, _BOTTOM, look.PAGE_WIDTH - 1.8, body)
    for index, (variant, levels) in enumerate(zip(variants, rankings, strict=True)):
        places = [games.index(game) - 0.4 + (index + 0.5) * thickness for game in levels]
        bars = axes.barh(places, list(levels.values()), thickness, color=look.colour(study, variant))
        if thickness * row >= _THINNEST_LABELLED:
            words, paper = [f"{round(level):,}%" for level in levels.values()], {"color": "white", "pad": 0}
            axes.bar_label(bars, words, padding=3, fontsize=7, bbox=paper)  # which hides the line behind it
    low, high = axes.get_xlim()
    _score_axis(axes, low and low - 15, max(high, 105))
    axes.set_yticks(range(len(games)), games)
    axes.set_ylim(len(games) - 0.4, -0.6)
    axes.axvline(HUMAN_LEVEL, color="black", linestyle="--", linewidth=0.7)
    axes.text(HUMAN_LEVEL, -0.62, "human level", ha="center", va="bottom")
    return figure


def aggregates(study: Study) -> Figure | None:
    """A row of panels for each group of agents that can be compared."""
    if not (groups := comparisons.comparable(study)):
        return None
    left, title = 2.0, 0.28
    labels = [[look.wrapped(look.with_steps(variant), left - 0.1) for variant in group] for group in groups]
    top = sum(title + _rows_height(names) + _BOTTOM for names in labels)
    figure, width = Figure((look.PAGE_WIDTH, top)), (look.PAGE_WIDTH - left) / len(_AGGREGATES)
    for group, names in zip(groups, labels, strict=True):
        found = [statistics.aggregate(variant.normalised()) for variant in group]
        colours, height = [look.colour(study, variant) for variant in group], _rows_height(names)
        top -= title + height + _BOTTOM
        for column, (field, name) in enumerate(_AGGREGATES.items()):
            axes = _axes(figure, left + column * width, top + _BOTTOM, width - 0.2, height)
            _intervals(axes, [getattr(each, field) for each in found], colours, [] if column else names)
            axes.set_title(name, y=1)
            axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
            axes.ticklabel_format(axis="x", useOffset=False)
        place = ((1 + left / look.PAGE_WIDTH) / 2, (top + 0.08) / figure.get_figheight())
        figure.text(*place, f"{_SCORE} (%): {_scope(group)}", ha="center", size=9)
    return figure


def profiles(study: Study) -> Figure | None:
    """A panel for each group of agents that can be compared."""
    if not (groups := comparisons.comparable(study)):
        return None
    height = 2.6
    labels = [(variant, look.with_steps(variant)) for group in groups for variant in group]
    figure = look.with_legend(study, labels, look.COLUMN_WIDTH, height * len(groups))
    for row, group in enumerate(reversed(groups)):
        axes = _axes(figure, 0.65, row * height + _BOTTOM, look.COLUMN_WIDTH - 0.9, height - _BOTTOM - 0.26)
        agents = [variant.normalised() for variant in group]
        levels = np.concatenate([seeds for agent in agents for seeds in agent.values()])
        slack = max(1, 0.03 * min(_LINEAR_TO, np.ptp([0, *levels])))
        lowest = np.percentile(levels, 5, method="nearest")  # a run can be far below random play
        ends = (min(0, lowest) - slack, levels.max() + slack)
        for variant, agent in zip(group, agents, strict=True):
            band = statistics.profile(agent, np.unique(np.concatenate([ends, *agent.values()])))
            colour = look.colour(study, variant)
            axes.step(band.x, band.middle, where="post", color=colour, linewidth=1.3)
            axes.fill_between(band.x, band.low, band.high, step="post", facecolor=colour, alpha=0.2)
        _score_axis(axes, *ends)
        axes.set_ylim(-0.02, 1.02)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set_ylabel("Runs above that score", size=9)
        axes.set_title(_scope(group), y=1)
        axes.set_axisbelow(True)
        axes.grid(color=look.GRID, linewidth=0.6)
    return figure


def improvement(study: Study) -> Figure | None:
    if not (found := comparisons.improvements(study)):
        return None
    side, top = 2.1, 0.22
    firsts = [look.wrapped(pair.agent.label, side - 0.1) for pair in found]
    seconds = [look.wrapped(pair.over.label, side - 0.1) for pair in found]
    height = max(map(_rows_height, (firsts, seconds)))
    figure = Figure((look.PAGE_WIDTH, _BOTTOM + height + top))
    axes = _axes(figure, side, _BOTTOM, look.PAGE_WIDTH - 2 * side, height)
    colours = [look.colour(study, pair.agent) for pair in found]
    _intervals(axes, [pair.probability for pair in found], colours, firsts)
    for row, label in enumerate(seconds):
        axes.text(1.02, row, label, va="center", transform=axes.get_yaxis_transform())
    for x, name, side_of in ((-0.02, "Agent X", "right"), (1.02, "Agent Y", "left")):
        axes.text(x, 1, name, ha=side_of, va="bottom", size=9, weight="bold", transform=axes.transAxes)
    axes.axvline(0.5, color="black", linestyle="--", linewidth=0.7)
    axes.set_xlim(-0.04, 1.04)
    axes.set_xticks([0, 0.25, 0.5, 0.75, 1])
    axes.set_xlabel("Probability that X outscores Y", size=9)
    return figure
