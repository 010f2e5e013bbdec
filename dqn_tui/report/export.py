"""The report as files: Markdown, CSV and PNG."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from statistics import fmean
from typing import BinaryIO

from dqn_tui.atari import scores
from dqn_tui.config import extras
from dqn_tui.report import statistics, tables
from dqn_tui.report.gather import Result, Study

_PAGE = "report.md"
_FIGURES = {"normalised.png": "Normalised scores", "score.png": "Scores", "average-q.png": "Average Q"}
_Rows = Iterable[dict[str, object]]


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", text)


def _markdown(study: Study, figures: Sequence[str]) -> str:
    blocks = [f"# Report on {_escaped(study.name)}", *map(_escaped, tables.preamble(study))]
    for table in tables.all_tables(study):
        heading, *rows = (f"| {' | '.join(map(_escaped, row))} |" for row in table.rows)
        rule = "|---|" + "--:|" * (len(table.rows[0]) - 1)
        blocks += [
            f"## {_escaped(table.title)}",
            "\n".join([heading, rule, *rows]),
            *map(_escaped, table.notes),
        ]
    blocks += (["## Figures"] if figures else []) + [f"![{_FIGURES[name]}]({name})" for name in figures]
    return "\n\n".join(blocks) + "\n"


def _runs(study: Study) -> _Rows:
    for variant in study.variants:
        for run in variant.results:
            baseline = scores.reference(run.settings.game, variant.protocol)
            yield {
                "run": run.name,
                "agent": variant.label,
                "game": run.settings.game,
                "seed": run.settings.seed,
                "steps": run.steps,
                "score": run.score,
                "normalised": baseline.normalise(run.score) if baseline and run.score is not None else None,
                "source": tables.source(run),
                "protocol": tables.protocol(variant),
                "weights_step": run.weights_step,
                "games": run.games,
                "cut": run.cut,
            }


def _steps(results: Sequence[Result]) -> dict[str, int]:
    counts = [result.steps for result in results if result.score is not None]
    return {"steps": min(counts), "most_steps": max(counts)}


def _games(study: Study) -> _Rows:
    for variant in study.variants:
        for game, values in variant.scores().items():
            baseline = scores.reference(game, variant.protocol)
            yield {
                "agent": variant.label,
                "game": game,
                **_steps(variant.games[game]),
                "seeds": len(values),
                "score": fmean(values),
                "normalised": baseline and baseline.normalise(fmean(values)),
                "random": baseline and baseline.random,
                "human": baseline and baseline.human,
                "paper_dqn": baseline and baseline.dqn,
                "protocol": tables.protocol(variant),
            }


def _summary(study: Study) -> _Rows:
    for variant in study.variants:
        if normalised := variant.normalised():
            found = statistics.aggregate(normalised)
            row: dict[str, object] = {
                "agent": variant.label,
                **_steps(variant.ranked()),
                "games": found.games,
                "human_level": found.human_level,
            }
            for name, (value, interval) in (("median", found.median), ("iqm", found.interquartile_mean)):
                row |= zip(
                    (name, f"{name}_low", f"{name}_high"), (value, *(interval or ("", ""))), strict=True
                )
            yield row | {"protocol": tables.protocol(variant)}


_SHEETS: dict[str, Callable[[Study], _Rows]] = {
    "runs.csv": _runs,
    "games.csv": _games,
    "summary.csv": _summary,
}
NAMES = (_PAGE, *_SHEETS, *_FIGURES)


def _field(value: object) -> object:
    """A spreadsheet would take a name that starts like this for a formula."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return round(value, 3) if isinstance(value, float) else value


def _sheet(rows: Sequence[dict[str, object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([rows[0], *(map(_field, row.values()) for row in rows)])
    return text.getvalue().encode()


def _png(draw: Callable[[BinaryIO], None]) -> bytes:
    draw(file := io.BytesIO())
    return file.getvalue()


def contents(study: Study) -> dict[str, bytes]:
    """By file name. There are no figures without matplotlib."""
    drawn: dict[str, bytes] = {}
    if not extras.missing("matplotlib", ""):
        from dqn_tui.report import figures

        if any(map(tables.ranking, study.variants)):
            drawn["normalised.png"] = _png(partial(figures.ranking, study))
        drawn["score.png"] = _png(partial(figures.curves, study, "returns"))
        drawn["average-q.png"] = _png(partial(figures.curves, study, "average_q"))
    sheets = {name: _sheet(rows) for name in _SHEETS if (rows := list(_SHEETS[name](study)))}
    return {_PAGE: _markdown(study, list(drawn)).encode(), **sheets, **drawn}
