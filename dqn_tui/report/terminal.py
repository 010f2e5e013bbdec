"""The report as plain text."""

import textwrap
from collections.abc import Iterator, Sequence

from dqn_tui.render import chart, series
from dqn_tui.render.series import Series
from dqn_tui.report import statistics, tables
from dqn_tui.report.statistics import HUMAN_LEVEL, Band
from dqn_tui.report.study import Study, Variant
from dqn_tui.text import units

_MOST_WIDTH, _CHART_HEIGHT, _MOST_CHARTS = 110, 7, 8
_LONGEST_BAR = 300  # percent


def _title(text: str) -> list[str]:
    return ["", text, "─" * len(text)]


def _wrapped(notes: Sequence[str], width: int) -> list[str]:
    return [line for note in notes for line in textwrap.wrap(note, width, break_on_hyphens=False)]


def _bars(ranking: Sequence[tuple[str, float]], width: int) -> Iterator[str]:
    name_width = max(len(game) for game, _ in ranking)
    room, top = max(10, width - name_width - 12), max(100, min(_LONGEST_BAR, ranking[0][1]))
    line = round(HUMAN_LEVEL / top * room)
    for game, level in ranking:
        cells = list(
            ("━" * round(max(0, min(1, level / top)) * room) + ("»" if level > top else "")).ljust(room + 1)
        )
        cells[line] = "┊" if level < HUMAN_LEVEL else "┿"
        yield f"{game:>{name_width}} {round(level):>7,}% {''.join(cells).rstrip()}"
    yield f"{'':{name_width + 10 + line}}└ human level"


def _chart(band: Band | None, width: int) -> list[str]:
    rows = []
    if band:
        edges = Series(band.x, band.middle, band.low, band.high, band.x * 0 + 1)
        data = chart.Chart(dots=edges, line=Series().extended(band.x, band.middle))
        rows = ["".join(text for text, _ in row) for row in chart.draw(data, width, _CHART_HEIGHT)]
    return rows or ["".ljust(width)] * _CHART_HEIGHT


def _spark(band: Band | None) -> str:
    if not band:
        return "-"
    first, last = (f"{units.brief(value):>6}" for value in band.middle[[0, -1]])
    return f"{first} {series.sparks(band.middle[::-3][::-1].tolist())} {last}"


def _curves(variant: Variant, width: int, in_full: bool) -> Iterator[str]:
    rows = [("Game", "Score", "Average Q")]
    for game, results in variant.games.items():
        bands = [
            statistics.band([r.returns for r in results]),
            statistics.band([r.average_q for r in results]),
        ]
        if in_full and any(bands):
            half, end = width // 2 - 1, max(result.trained_steps for result in results)
            yield f"{f'{game}: score, to step {units.count(end)}':{half}}  average Q"
            yield from map("  ".join, zip(*(_chart(band, half) for band in bands), strict=True))
        rows.append((game, _spark(bands[0]), _spark(bands[1])))
    if not in_full:
        yield from units.table(rows, "<>>")


def text(study: Study, width: int) -> str:
    width = max(40, min(width, _MOST_WIDTH))
    lines = _wrapped([f"Report on {study.name}", *tables.preamble(study)], width)
    in_full = sum(len(variant.games) for variant in study.variants) <= _MOST_CHARTS
    for variant in study.variants:
        banded = in_full and len(variant.results) > len(variant.games)
        note = "Training games, at the epsilon of their time." + (
            " Dots are the best and worst seed." if banded else ""
        )
        lines += [*_title(f"Learning: {variant.label}"), note, *_curves(variant, width, in_full)]
        if len(ranking := tables.ranking(variant)) > 1:
            title = f"Normalised score: {variant.label}, {tables.steps(variant.ranked())} steps"
            lines += [*_title(title), *_bars(ranking, width)]
    for table in reversed(tables.all_tables(study)):  # the summary last, where it stays on screen
        aligned = units.table(table.rows, "<".ljust(len(table.rows[0]), ">"))
        lines += [*_title(table.title), *aligned, *_wrapped(table.notes, width)]
    return "\n".join(line.rstrip() for line in lines) + "\n"
