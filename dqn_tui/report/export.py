"""The report as files: Markdown, CSV and PNG."""

import csv
import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

from dqn_tui.atari import scores
from dqn_tui.config import extras
from dqn_tui.report import statistics, tables
from dqn_tui.report.gather import Study
from dqn_tui.runs import files
from dqn_tui.text.errors import UserError

_PAGE, _MARK = "report.md", "<!-- Written by `dqn-tui report`, which will replace it. -->"
_FIGURES = {"normalised.png": "Normalised scores", "score.png": "Scores", "average-q.png": "Average Q"}
_Rows = Iterable[dict[str, object]]


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", text)


def _markdown(study: Study, figures: Sequence[str]) -> str:
    blocks = [_MARK, f"# Report on {_escaped(study.name)}", *map(_escaped, tables.preamble(study))]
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
            baseline = scores.baseline(run.settings.game, variant.protocol)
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
            }


def _games(study: Study) -> _Rows:
    for variant in study.variants:
        for game, values in variant.scores().items():
            baseline = scores.baseline(game, variant.protocol)
            paper = scores.reference(game, variant.protocol)
            yield {
                "agent": variant.label,
                "game": game,
                "steps": min(run.steps for run in variant.games[game] if run.score is not None),
                "seeds": len(values),
                "score": fmean(values),
                "normalised": baseline and baseline.normalise(fmean(values)),
                "random": baseline and baseline.random,
                "human": baseline and baseline.human,
                "paper_dqn": paper and paper.dqn,
                "protocol": tables.protocol(variant),
            }


def _summary(study: Study) -> _Rows:
    for variant in study.variants:
        if normalised := variant.normalised():
            found = statistics.aggregate(normalised)
            row: dict[str, object] = {
                "agent": variant.label,
                "steps": min(run.steps for run in variant.results if run.score is not None),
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


def _field(value: object) -> object:
    """A spreadsheet would take a name that starts like this for a formula."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return round(value, 3) if isinstance(value, float) else value


def _write_sheet(rows: Sequence[dict[str, object]], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([rows[0], *(map(_field, row.values()) for row in rows)])


def check(folder: Path) -> None:
    """An earlier report may be replaced, but nothing else of the same names."""
    taken = [name for name in (_PAGE, *_SHEETS, *_FIGURES) if os.path.lexists(folder / name)]
    page = folder / _PAGE
    if taken and not (page.is_file() and page.read_bytes().startswith(_MARK.encode())):
        raise UserError(f"{folder / taken[0]} is not from a report; give another --output, or add --force.")


def write(study: Study, folder: Path) -> list[str]:
    """Gives the names of the files. There are no figures without matplotlib."""
    writers: dict[str, Callable[[Path], object]] = {}
    if not extras.missing("matplotlib", ""):
        from dqn_tui.report import figures

        if any(map(tables.ranking, study.variants)):
            writers["normalised.png"] = partial(figures.ranking, study)
        writers["score.png"] = partial(figures.curves, study, "returns")
        writers["average-q.png"] = partial(figures.curves, study, "average_q")
    page = _markdown(study, list(writers))
    sheets = {name: partial(_write_sheet, rows) for name in _SHEETS if (rows := list(_SHEETS[name](study)))}
    writers = {_PAGE: lambda path: path.write_text(page, "utf-8"), **sheets, **writers}
    folder.mkdir(parents=True, exist_ok=True)
    for name, writer in writers.items():
        with files.replacing(folder / name, durable=False) as partial_file:
            writer(partial_file)
    for stale in {*_SHEETS, *_FIGURES} - writers.keys():
        (folder / stale).unlink(missing_ok=True)
    return list(writers)
