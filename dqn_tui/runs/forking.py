"""Making a run's directory from another's, which is only read.

Chunks and weights are never changed in place, so the two runs share them by hard links. Until all is there,
a marker keeps the directory from counting as a run. So a kill leaves a whole fork, or none.
"""

import contextlib
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean

from dqn_tui.config.plugins import Plugin
from dqn_tui.config.settings import Settings
from dqn_tui.runs import (
    files,
    labels,
    lineage,
    mirroring,
    recent_games,
    registry,
    snapshots,
    standing,
    states,
    tensorfile,
    weights,
)
from dqn_tui.runs.directory import FORMAT_VERSION, RUNS, Run, named_like
from dqn_tui.runs.fork_state import Start
from dqn_tui.runs.messages import State, Status
from dqn_tui.text import units
from dqn_tui.text.errors import UserError


def is_unfinished(run: Run) -> bool:
    """Whether this is what a fork that was killed left behind."""
    return os.path.exists(run.fork_marker) and not run.is_locked()  # noqa: PTH110


def _is_free(run: Run) -> bool:
    try:
        return set(os.listdir(run.path)) <= {run.lock.name} or is_unfinished(run)  # noqa: PTH208
    except OSError:
        return not os.path.lexists(run.path)


def check_directory(parent: Run, run_dir: Path | None) -> None:
    if run_dir and not _is_free(run := Run(run_dir)):
        resume = (
            f", or continue that run with `dqn-tui resume {units.shell_word(run)}`" if run.exists() else ""
        )
        raise UserError(f"{run} is taken; give an empty or new --run-dir{resume}.")
    if (folder := run_dir or RUNS).resolve().is_relative_to(parent.path.resolve()):
        raise UserError(f"{folder} is inside {parent}, and would be deleted with it; give another --run-dir.")


def written(run: Run) -> list[Path]:
    """All that a fork, or a trainer that refused it, may have left there, but for the marker and the lock."""
    own = (
        run.config,
        run.status_file,
        run.log,
        run.metrics,
        run.metrics_copy,
        run.origin_file,
        run.path / labels.FILE,
        run.path / mirroring.FILE,
    )
    partials = (path.with_name(path.name + files.PARTIAL) for path in own)
    return [*own, *partials, *(path for folder in _folders(run) for path in folder.glob("*"))]


def _folders(run: Run) -> tuple[Path, ...]:
    return run.checkpoints, run.replay, run.plugins, run.events


def _empty(run: Run) -> None:
    run.fork_marker.touch()
    files.sync(run.path)
    for path in written(run):
        files.remove(path, files.Reason.UNTRAINED)
    for folder in _folders(run):
        files.remove_empty(folder)


def discard(run: Run) -> None:
    """Remove the files of a fork that has not trained. The caller holds its lock."""
    _empty(run)
    files.remove(run.fork_marker)
    files.remove(run.lock)
    registry.forget(run.path.resolve())


@contextlib.contextmanager
def _making(places: Iterable[Run]) -> Iterator[Run]:
    """The first that is free. It counts as a run once the block has ended without an error."""
    for run in filter(_is_free, places):
        existed = run.path.exists()
        run.path.mkdir(parents=True, exist_ok=True)
        with run.locking() as held:
            if not held or run.exists():  # another fork has just taken it
                continue
            try:
                _empty(run)
                yield run
            except BaseException:
                with contextlib.suppress(OSError):
                    discard(run)
                if not existed:
                    files.remove_empty(run.path)
                raise
            files.remove(run.fork_marker)
            files.sync(run.path)
            return
    raise UserError("Another command has just taken that directory; give another --run-dir.")


def write(start: Start, settings: Settings, code: Sequence[Plugin], run_dir: Path | None, label: str) -> Run:
    """A stopped run with this start, in `run_dir` or else in ./runs."""
    header, parent = start.header, start.parent
    assert header.parent
    with _making([Run(run_dir)] if run_dir else named_like(f"{parent.path.resolve().name}-fork")) as run:
        for folder in (run.replay, run.checkpoints):
            folder.mkdir()
        for chunk in header.chunks:  # first, since a live parent drops them as it goes
            with contextlib.suppress(FileNotFoundError):  # the trainer says so, and refills the replay
                files.share(parent.replay / chunk.name, run.replay / chunk.name)
        files.sync(run.replay)
        files.remove_empty(run.replay)
        for path in (run.metrics, run.metrics_copy):
            with files.replacing(path) as partial:
                partial.write_bytes(start.history)

        seconds = header.history.seconds
        actions = standing.newest(parent, verify=False)[1].architecture.actions
        latest = weights.header_for(settings, actions, header.step, seconds, header.parent)
        _share_weights(parent, run, latest)
        tensorfile.write(run.latest_weights, latest, tensorfile.under("online.", start.arrays))
        tensorfile.write(run.checkpoints / states.name(header.step), header, start.arrays)
        run.write_settings(settings)
        files.store_plugins(code, run.plugins)
        labels.write(run, label)
        lineage.write(run, lineage.Origin(header.parent.run, header.step, seconds))
        run.write_status(_status(header))
    return run


def _share_weights(parent: Run, run: Run, latest: weights.Header) -> None:
    """The timeline so far. The parent's best is the fork's too, if they are scored in the same way."""
    for path, step in (parent.numbered("saved-*.safetensors") | parent.snapshots()).items():
        if step <= latest.step:
            with contextlib.suppress(FileNotFoundError):
                files.share(path, run.checkpoints / path.name)
    with contextlib.suppress(FileNotFoundError):
        files.share(parent.best_weights, run.best_weights)  # before it is read, since it may be replaced
    best = standing.whole_header(run.best_weights)
    if not best or best.step > latest.step:
        files.remove(run.best_weights, files.Reason.COPIED)
    elif _scoring(best, latest) != _scoring(latest, latest):
        files.move(run.best_weights, snapshots.path(run, best.step), files.Reason.COPIED)


def _scoring(header: weights.Header, otherwise: weights.Header) -> object:
    """Weights of format 1 have no settings."""
    return header.protocol, (header.settings or otherwise.settings or {}).get("eval_epsilon")


def _status(header: states.Header) -> Status:
    position = header.history
    games = recent_games.counts(position.recent_steps)[-1] if position.recent_steps else recent_games.MOST
    return Status(
        format_version=FORMAT_VERSION,
        state=State.STOPPED,
        heartbeat=time.time(),
        step=header.step,
        seconds=position.seconds,
        score=fmean(position.recent_scores[-games:]) if position.recent_scores else None,
        saved_step=header.step,
    )
