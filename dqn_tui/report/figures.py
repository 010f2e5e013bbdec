"""Drawing a report's figures, at a size and in formats that a paper can take."""

import io
import warnings
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from dqn_tui.report import curve_figures, score_figures
from dqn_tui.report.look import STYLE
from dqn_tui.report.study import Study

_FIGURES: dict[str, Callable[[Study], Figure | None]] = {
    "score": partial(curve_figures.curves, kind="returns"),
    "score-by-time": partial(curve_figures.curves, kind="returns_by_time"),
    "average-q": partial(curve_figures.curves, kind="average_q"),
    "normalised": score_figures.ranking,
    "aggregates": score_figures.aggregates,
    "profiles": score_figures.profiles,
    "improvement": score_figures.improvement,
}
# With no date in it, a file changes only when its figure does.
_SAVING: dict[str, dict[str, Any]] = {
    "png": {"pil_kwargs": {"compress_level": 3}},
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": {"Date": None}},
}
_MOST_DPI, _MOST_PIXELS = 300, 4_000_000


def _saved(figure: Figure, suffix: str) -> bytes:
    dpi = min(_MOST_DPI, (_MOST_PIXELS / figure.get_size_inches().prod()) ** 0.5)
    figure.savefig(file := io.BytesIO(), format=suffix, dpi=dpi, **_SAVING[suffix])
    return file.getvalue()


def contents(study: Study, formats: Collection[str]) -> dict[str, bytes]:
    """By file name. A figure that would be empty is left out."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it is drawn as a box
        return {
            f"{name}.{suffix}": _saved(figure, suffix)
            for name, draw in _FIGURES.items()
            if (figure := draw(study))
            for suffix in formats
        }
