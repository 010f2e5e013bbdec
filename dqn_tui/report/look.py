"""What a report's figures have in common. Lengths are in inches."""

import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dqn_tui.report import tables
from dqn_tui.report.study import Study, Variant

STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.bbox": "standard",
    "text.parse_math": False,  # a label is text, whatever it holds
    "text.usetex": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "dqn-tui",
}
PAGE_WIDTH, COLUMN_WIDTH = 6.75, 4.5
LINE_HEIGHT = 0.15
GRID = "#e2e2e2"
_LETTERS_PER_INCH = 14
_COLOURS = matplotlib.color_sequences["petroff10"]  # which colour-blind readers can tell apart
_OTHERS = "#cccccc"


def colour(study: Study, variant: Variant) -> Any:
    """The same in every figure."""
    coloured = zip(study.variants, _COLOURS, strict=False)
    return next((colour for each, colour in coloured if each is variant), _OTHERS)


def wrapped(text: str, width: float) -> str:
    return textwrap.fill(text, round(width * _LETTERS_PER_INCH), break_on_hyphens=False)


def with_steps(variant: Variant) -> str:
    """For a figure of scores, which has no axis to say how long an agent trained."""
    return f"{variant.label} ({tables.steps(variant.ranked() or variant.results)} steps)"


def with_legend(study: Study, labels: Sequence[tuple[Variant, str]], width: float, height: float) -> Figure:
    """A figure with this much room, and above that, a legend."""
    entries = [(colour(study, variant), wrapped(label, width - 0.6)) for variant, label in labels]
    named = [entry for entry in entries if entry[0] != _OTHERS]
    if others := len(entries) - len(named):
        named.append((_OTHERS, f"{others:,} more, which the tables name"))
    lines = sum(label.count("\n") + 1 for _, label in named)
    figure = Figure((width, height + LINE_HEIGHT * (lines + 0.7)))
    handles = [Line2D([], [], color=colour, linewidth=2.5) for colour, _ in named]
    figure.legend(handles, [label for _, label in named], loc="upper center", frameon=False, labelspacing=0.3)
    return figure
