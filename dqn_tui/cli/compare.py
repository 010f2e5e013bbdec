"""The `compare` command."""

import contextlib
import re
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from dqn_tui.cli import targets
from dqn_tui.cli.arguments import Parser, path
from dqn_tui.cli.options import on_terminal
from dqn_tui.report import finding
from dqn_tui.runs.directory import RUNS, Run
from dqn_tui.text import streams
from dqn_tui.text.errors import UserError, suggestion


def add_options(parser: Parser, _: str) -> None:
    text = "a run, a sweep, or a folder of them (default: runs)"
    parser.add_argument("runs", nargs="*", type=path, metavar="RUN", help=text)
    text = "what to chart first, such as score, evaluation, loss or PART/NAME (default: score)"
    parser.add_argument("--metric", default="score", metavar="NAME", help=text)
    parser.add_argument("--headless", action="store_true", help="print a chart and a table, with no screen")
    parser.add_render()


def _found(places: Sequence[Path]) -> list[Run]:
    """Each run once, however many of the places have it."""
    runs: dict[Path, Run] = {}
    for place in places:
        folder = place if place == RUNS or place.is_dir() else targets.find(str(place)).path
        inside = [*targets.runs_in(folder).values()]
        with contextlib.suppress(UserError):  # copies that have only settings and a history count too
            inside += finding.runs_in([folder])
        if not inside:
            raise UserError(f"There are no runs in {place}; start one with `dqn-tui --game GAME`.")
        for run in sorted(inside, key=lambda run: run.path):
            runs.setdefault(run.path.resolve(), run)
    return list(runs.values())


def _metric(typed: str, titles: dict[str, str]) -> str:
    """By its name or its title, in any case, and with any sign between the words."""

    def words(text: str) -> str:
        return re.sub(r"[\W_]+", " ", text.lower()).strip()

    fitting = [metric for metric, title in titles.items() if words(typed) in (words(metric), words(title))]
    if fitting:
        return typed if typed in fitting else fitting[0]
    hint = suggestion(typed, titles, f"there are {', '.join(titles)}.")
    raise UserError(f"These runs have no metric called {typed[:60]!r}; {hint}")


def compare(options: Namespace) -> int:
    from dqn_tui.ui import columns, comparison_text
    from dqn_tui.ui.comparison import Comparison

    runs = Comparison(_found(options.runs or [RUNS]))
    on_screen = on_terminal() and not options.headless
    if not on_screen or options.metric != columns.SCORE:
        for source in runs.sources:
            source.glance()
    every = (metric for source in runs.sources for metric in source.columns.metrics)
    metric = _metric(options.metric, {metric: columns.title(metric) for metric in every})
    if on_screen:
        from dqn_tui.ui.apps.compare import CompareScreen
        from dqn_tui.ui.session import run_app

        return run_app(CompareScreen(runs, options.render, metric))
    for note in runs.notes:
        print(note, file=sys.stderr)
    plain = options.render == "ascii" or sys.stdout.encoding != "utf-8"
    print("\n".join(comparison_text.lines(runs, metric, min(110, streams.terminal_size().columns), plain)))
    return 0
