"""The report's numbers as CSV, each row with its steps and protocol."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

from dqn_tui.atari import scores
from dqn_tui.report import comparisons, statistics, tables
from dqn_tui.report.statistics import Estimate
from dqn_tui.report.study import Result, Study

_Rows = Iterable[dict[str, object]]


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
                "label": run.label,
                "forked_at": run.fork and run.fork.origin.step,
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


def _columns(name: str, estimate: Estimate | None) -> dict[str, object]:
    low, high = estimate.interval if estimate and estimate.interval else (None, None)
    return {name: estimate and estimate.value, f"{name}_low": low, f"{name}_high": high}


def _summary(study: Study) -> _Rows:
    for variant in study.variants:
        if normalised := variant.normalised():
            found = statistics.aggregate(normalised)
            yield {
                "agent": variant.label,
                **_steps(variant.ranked()),
                "games": found.games,
                "human_level": found.human_level,
                **_columns("median", found.median),
                **_columns("iqm", found.interquartile_mean),
                "protocol": tables.protocol(variant),
                **_columns("mean", found.mean),
                **_columns("optimality_gap", found.optimality_gap),
                **_columns("atari5", comparisons.atari_5(variant)),
            }


def _improvement(study: Study) -> _Rows:
    for agent, over, games, probability in comparisons.improvements(study):
        yield {
            "agent": agent.label,
            "over": over.label,
            **_steps(
                [result for variant in (agent, over) for game in games for result in variant.games[game]]
            ),
            "games": len(games),
            **_columns("probability", probability),
            "protocol": tables.protocol(agent),
        }


SHEETS: dict[str, Callable[[Study], _Rows]] = {
    "runs.csv": _runs,
    "games.csv": _games,
    "summary.csv": _summary,
    "improvement.csv": _improvement,
}


def _field(value: object) -> object:
    """A spreadsheet would take a name that starts like this for a formula."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return round(value, 3) if isinstance(value, float) else value


def _sheet(rows: Sequence[dict[str, object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([rows[0], *(map(_field, row.values()) for row in rows)])
    return text.getvalue().encode()


def contents(study: Study) -> dict[str, bytes]:
    """By file name. A sheet with no rows is left out."""
    return {name: _sheet(rows) for name in SHEETS if (rows := list(SHEETS[name](study)))}
