"""The report as files: Markdown, LaTeX, CSV and figures."""

import re
from collections.abc import Collection, Mapping, Sequence

from dqn_tui.report import latex, sheets, tables
from dqn_tui.report.study import Study
from dqn_tui.report.tables import Table

FORMATS = ("png", "pdf", "svg")
_BANDS = "A line is the mean of the seeds, and its band is their range."
_INTERVALS = "95% stratified bootstrap intervals, where every game has several seeds"
CAPTIONS = {
    "score": f"Score of training games, by steps. {_BANDS}",
    "score-by-time": f"Score of training games, by training time, until the first seed ends. {_BANDS}",
    "average-q": f"Average Q of held-out states. {_BANDS}",
    "normalised": "Normalised score of each game: random play is 0%, and the human 100%.",
    "aggregates": f"Aggregates of the normalised scores. Bars are {_INTERVALS}.",
    "profiles": f"Performance profiles: the share of runs above each score. Bands are {_INTERVALS}.",
    "improvement": f"Probability that a run of one agent outscores one of another. Bars are {_INTERVALS}.",
}
NAMES = (
    "report.md",
    "report.tex",
    latex.TABLES,
    *sheets.SHEETS,
    *(f"{figure}.{suffix}" for figure in CAPTIONS for suffix in FORMATS),
)


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", text)


def _markdown(title: str, preamble: Sequence[str], shown: Sequence[Table], figures: Mapping[str, str]) -> str:
    blocks = [f"# {_escaped(title)}", *map(_escaped, preamble)]
    for table in shown:
        heading, *rows = (f"| {' | '.join(map(_escaped, row))} |" for row in table.rows)
        rule = "|---|" + "--:|" * (len(table.rows[0]) - 1)
        blocks += [
            f"## {_escaped(table.title)}",
            "\n".join([heading, rule, *rows]),
            *map(_escaped, table.notes),
        ]
    blocks += ["## Figures"] if figures else []
    for name, caption in figures.items():
        blocks += [f"[{name}]({name})" if name.endswith(".pdf") else f"![{name}]({name})", caption]
    return "\n\n".join(blocks) + "\n"


def _best_files(drawn: Collection[str], suffixes: Sequence[str]) -> dict[str, str]:
    """Each figure's file with the first of these suffixes that it has, and its caption."""
    found = {}
    for figure, caption in CAPTIONS.items():
        if names := [name for suffix in suffixes if (name := f"{figure}.{suffix}") in drawn]:
            found[names[0]] = caption
    return found


def contents(study: Study, formats: Collection[str]) -> dict[str, bytes]:
    """By file name. Figures need matplotlib, and with no `formats` there are none."""
    drawn: dict[str, bytes] = {}
    if formats:
        from dqn_tui.report import figures

        drawn = figures.contents(study, formats)
    title, preamble, shown = f"Report on {study.name}", tables.preamble(study), tables.all_tables(study)
    texts = {
        "report.md": _markdown(title, preamble, shown, _best_files(drawn, ("png", "svg", "pdf"))),
        "report.tex": latex.document(title, preamble, _best_files(drawn, ("pdf", "png"))),
        latex.TABLES: latex.tables(shown),
    }
    return {name: text.encode() for name, text in texts.items()} | sheets.contents(study) | drawn
