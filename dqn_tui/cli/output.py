"""How commands print their results."""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from dqn_tui.atari.scores import Reference
from dqn_tui.runs import labels
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import Verdict
from dqn_tui.text import streams, units
from dqn_tui.text.errors import UserError

if TYPE_CHECKING:
    from dqn_tui.trainer.bench import Result


class RunRow(msgspec.Struct, frozen=True):
    name: str
    path: str
    state: str
    game: str | None = None
    step: int = 0
    steps: int = 0
    steps_per_second: float | None = None  # while it is taking steps
    score: float | None = None
    host: str = ""
    problem: str = ""
    verdict: Verdict | None = None
    label: str = ""  # of `--name`


def describe_run(run: Run, name: str) -> RunRow:
    from dqn_tui.runs import link

    try:
        settings, status = run.settings(), link.status_of(run)
    except UserError as error:
        return RunRow(name, str(run), "UNREADABLE", problem=str(error), label=labels.given(run))
    return RunRow(
        name=name,
        path=str(run),
        state=status.state,
        game=settings.game,
        step=status.step,
        steps=settings.steps,
        steps_per_second=round(status.steps_per_second, 1) if status.state.moving else None,
        score=status.score,
        host=status.host,
        problem=status.problem,
        verdict=status.verdict,
        label=labels.given(run),
    )


def print_json(value: object) -> None:
    """In ASCII, so that any name survives, even one that is not UTF-8. What is not a number is null."""
    plain = json.loads(json.dumps(msgspec.to_builtins(value)), parse_constant=lambda _: None)
    print(json.dumps(plain, separators=(",", ":")))


def print_activity(text: str) -> None:
    """A line that replaces itself, on standard error and only if a person is looking at that."""
    if streams.takes_codes(sys.stderr):
        streams.write_codes(sys.stderr, streams.ERASE_LINE + units.printable(text))


def print_notice(text: str) -> None:
    print_activity("")
    print(text, file=sys.stderr)


def print_written(path: Path, what: str) -> None:
    print(f"Wrote {units.printable(str(path))} ({path.stat().st_size / 1e6:.1f} MB): {what}.")


def print_table(rows: Sequence[Sequence[str]], alignments: str) -> None:
    print(*units.table(rows, alignments), sep="\n")


def _score(value: float | None) -> str:
    return "-" if value is None else units.score(value)


def print_runs(runs: Sequence[RunRow], folder: Path) -> None:
    """On a terminal with no room for the reasons, only those of trouble are given, under the table."""
    if not runs:
        print(
            units.printable(f"There are no runs in {folder}/. Start one with `dqn-tui --game SpaceInvaders`.")
        )
        return
    lines = _run_table(runs, lambda run: run.problem or str(run.verdict or "-"))
    if sys.stdout.isatty() and max(map(len, lines)) > streams.terminal_size().columns:
        lines = _run_table(runs, lambda run: run.verdict.level.words if run.verdict else "-")
        troubled = [run for run in runs if run.problem or (run.verdict and run.verdict.evidence)]
        lines += [""] if troubled else []
        lines += [units.printable(f"{run.name}: {run.problem or run.verdict}") for run in troubled]
    print(*lines, sep="\n")


def _run_table(runs: Sequence[RunRow], last_cell: Callable[[RunRow], str]) -> list[str]:
    rows = [("RUN", "STATE", "STEP", "STEPS/S", "SCORE", "VERDICT")]
    for run in runs:
        name = f"{run.name} ({run.label})" if run.label else run.name
        step = f"{units.count(run.step)} of {units.count(run.steps)}" if run.steps else "-"
        rows.append((name, run.state, step, _score(run.steps_per_second), _score(run.score), last_cell(run)))
    return units.table([[units.printable(cell) for cell in row] for row in rows], "<<>>><")


def print_games(papers: Mapping[str, Reference | None]) -> None:
    rows = [("GAME", "RANDOM", "HUMAN", "DQN")]
    for name, paper in papers.items():
        rows.append(
            (name, _score(paper.random), _score(paper.human), _score(paper.dqn))
            if paper
            else (name, "", "", "")
        )
    print_table(rows, "<>>>")
    print("\nScores are from Mnih et al. 2015, for the 49 games that it covers.")


def print_bench(result: Result) -> None:
    note = f" ({result.device_note})" if result.device_note else ""
    print(f"{result.game}, {result.preset}, {result.envs} games, on {result.device}{note}")
    mode = ("compiled" if result.compiled else "not compiled") + (
        ", as CUDA graphs" if result.cuda_graph else ""
    )
    print(f"in {result.precision} with {result.cores} cores, {mode}\n")
    print_table(
        [
            ("Training", f"{result.steps_per_second:,.0f} steps/s"),
            ("Emulator alone", f"{result.emulator_ceiling:,.0f} steps/s"),
            ("Learner alone", f"{result.learner_ceiling:,.0f} steps/s"),
            (f"{units.count(result.full_run_steps)} steps", units.duration(result.full_run_seconds)),
        ],
        "<>",
    )
    print("\nOne round, each part timed by itself. On a GPU, they overlap.")
    total = sum(result.round_milliseconds.values())
    print_table(
        [(part, f"{ms:.2f} ms", f"{ms / total:.0%}") for part, ms in result.round_milliseconds.items()], "<>>"
    )
