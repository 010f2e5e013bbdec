"""Summing up one place on the list. Any call here may never return, since its disk may have gone."""

import contextlib
import os
import socket
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from dqn_tui.config import presets
from dqn_tui.config.fields import typed
from dqn_tui.listing.summary import MISSING, TREND_POINTS, UNREACHABLE, UNREADABLE, Summary
from dqn_tui.runs import labels, link, metrics, registry
from dqn_tui.runs.directory import RUNS, Run, is_remote
from dqn_tui.runs.registry import Entry
from dqn_tui.sweeps.directory import DONE, SWEEPS, Sweep
from dqn_tui.text.errors import explain


class Finding(NamedTuple):
    summary: Summary | None = None  # None if there is nothing to list
    leads: Sequence[Path] = ()  # further places to read: a sweep's runs, or where a run has moved to
    stamp: object = None  # while this stays the same, so does a run that is at rest


def nearby() -> list[Path]:
    """Whatever is in ./runs and ./sweeps."""
    return [path for folder in (RUNS, SWEEPS) for path in sorted(folder.resolve().glob("*"))]


def read(path: Path, entries: Sequence[Entry], before: Finding | None) -> Finding:
    """`entries` are those of the account's list that have this path, the newest first."""
    changed = 0.0
    with contextlib.suppress(OSError):
        changed = path.stat().st_ctime  # a new status is renamed into the directory, which changes it
    stamp = (changed, entries)
    if before and before.stamp == stamp and not _may_change_unseen(before.summary):
        return before
    places = [registry.follow(entry) for entry in entries]
    leads = [place for place in places if place != path]
    if not registry.is_run_or_sweep(path):
        if path not in places:
            return Finding(None, leads, stamp)
        return Finding(_absent(path, entries[0]), [*leads, *path.glob("*/")], stamp)  # a sweep with no plan
    if (real := path.resolve()) != path:
        return Finding(None, [real, *leads], stamp)
    if not entries and not registry.is_sweep(path.parent):
        registry.adopt(path)
    is_sweep = registry.is_sweep(path)
    try:
        summary = _of_sweep(path) if is_sweep else _of_run(Run(path))
    except Exception as error:  # however one run is damaged, the others are listed
        summary = Summary(path, UNREADABLE, 0, Run(path).is_locked(), explain(error), is_sweep=is_sweep)
    started = summary.started or (entries[0].started if entries else changed)
    summary = msgspec.structs.replace(summary, label=labels.given(Run(path)), started=started)
    return Finding(summary, [*leads, *(sorted(path.glob("*/")) if is_sweep else ())], stamp)


def _may_change_unseen(summary: Summary | None) -> bool:
    """A killed trainer leaves its directory as it was, and so does mending a file."""
    return summary is not None and (summary.alive or summary.state in (UNREADABLE, UNREACHABLE))


def _absent(path: Path, entry: Entry) -> Summary:
    try:
        os.listdir(path)  # noqa: PTH208
        problem = "Its directory no longer holds a run."
    except FileNotFoundError, NotADirectoryError:
        problem = "It was moved or deleted, or its disk is not mounted."
    except OSError as error:
        return Summary(path, UNREACHABLE, entry.started, problem=f"Cannot read it ({error.strerror}).")
    if entry.host != socket.gethostname():
        problem += f" It was started on {entry.host}."
    return Summary(path, MISSING, entry.started, problem=problem)


def _of_run(run: Run) -> Summary:
    settings, status = run.settings(), link.status_of(run)
    changes = (typed(name, value) for name, value in presets.changed(settings).items() if name != "steps")
    return Summary(
        path=run.path,
        state=status.state,
        started=status.started,
        alive=status.state.alive,
        problem=status.problem,
        game=settings.game,
        preset=settings.preset,
        facts=(f"seed {settings.seed}", *changes),
        host=status.host if status.state.alive and is_remote(status) else "",
        done=status.step,
        total=settings.steps,
        steps_per_second=status.steps_per_second if status.state.moving else 0,
        score=status.score,
        verdict=status.verdict,
        trend=trend([row for row in metrics.sample(run.history) if type(row) is metrics.Episode]),
    )


def _of_sweep(path: Path) -> Summary:
    overview = Sweep(path).overview(Run.status)
    return Summary(
        path=path,
        state=overview.state,
        alive=overview.alive,
        problem=overview.outcomes.problem or "".join(overview.obstacles()[:1]),
        is_sweep=True,
        facts=("sweep", *overview.summary()),
        done=overview.counts()[DONE],
        total=len(overview.rows),
        steps_per_second=sum(row.steps_per_second for row in overview.rows),
    )


def trend(games: Sequence[metrics.Episode]) -> tuple[float, ...]:
    """The mean score in equal stretches of steps, above the lowest of them, as a share of their range.

    That range counts as at least four times the usual gap between a game and its stretch's mean. So the
    noise of an agent that learns nothing stays flat.
    """
    if len(games) < 4:
        return ()
    points = min(TREND_POINTS, len(games) // 2)
    stretches: defaultdict[int, list[float]] = defaultdict(list)
    end = max(1, *(game.step for game in games)) + 1
    for game in games:
        stretches[max(0, game.step) * points // end].append(game.score)
    means = {index: sum(scores) / len(scores) for index, scores in stretches.items()}
    gap = sum(abs(score - means[index]) for index in means for score in stretches[index]) / len(games)
    low, mean = min(means.values()), means[min(means)]
    span = max(max(means.values()) - low, 4 * gap) or 1
    return tuple(((mean := means.get(index, mean)) - low) / span for index in range(points))
