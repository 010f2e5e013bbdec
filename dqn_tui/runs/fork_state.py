"""The state that a fork begins with: its parent's checkpoint, or one that is made from a snapshot."""

import contextlib
import json
import zlib
from typing import NamedTuple

import msgspec

from dqn_tui.config.settings import Settings
from dqn_tui.config.streams import Stream
from dqn_tui.config.version import VERSION
from dqn_tui.runs import (
    fork_settings,
    metrics,
    recent_games,
    standing,
    states,
    tensorfile,
    timeline,
    weights,
)
from dqn_tui.runs.directory import Run
from dqn_tui.text import units
from dqn_tui.text.errors import Damaged, UserError


class Start(NamedTuple):
    """What a fork begins with."""

    parent: Run
    settings: Settings  # the parent's
    header: states.Header
    arrays: tensorfile.Tensors
    history: bytes
    from_snapshot: bool = False  # so it has neither an optimiser nor a replay


def start_at(parent: Run, settings: Settings, moment: timeline.Moment | None) -> Start:
    """Without a moment, the parent's newest whole checkpoint."""
    choice = None if moment is None else timeline.choose(parent, moment)
    header, arrays = _whole_state(parent, settings, choice.step if choice else None)
    if choice and choice.step != header.step:
        return _from_snapshot(parent, settings, weights.read(choice.path), states.Checkpoint(header, arrays))
    copies = [
        path.read_bytes()[: header.history.metrics_bytes]
        for path in (parent.metrics, parent.metrics_copy)
        if path.exists()
    ]
    whole = (copy for copy in copies if zlib.crc32(copy) == header.history.metrics_crc32)
    return Start(parent, settings, header, arrays, next(whole, max(copies, key=len, default=b"")))


def _whole_state(parent: Run, settings: Settings, step: int | None) -> states.Checkpoint:
    """The one of this step, or else the newest."""
    found = parent.states()
    for path in sorted(found, key=lambda path: (found[path] != step, -found[path])):
        with contextlib.suppress(Damaged):
            return states.read(path, settings)
    standing.newest(parent)  # says so, if it has no weights either
    raise fork_settings.refusal(parent, f"{parent} has no whole checkpoint")


def _from_snapshot(parent: Run, settings: Settings, kept: weights.Weights, state: states.Checkpoint) -> Start:
    """Of the state, this takes only the held-out states, which a run never changes."""
    step = kept.header.step
    arrays = {f"{net}.{name}": array for net in ("online", "target") for name, array in kept.tensors.items()}
    if "held_out" in state.arrays and step >= settings.warmup_steps:
        arrays["held_out"] = state.arrays["held_out"]
    rows = [row for row in metrics.Reader(parent).new_rows() if row.step <= step]
    history = msgspec.json.Encoder().encode_lines(rows)
    games = [row for row in rows if isinstance(row, metrics.Episode)][-recent_games.MOST :]
    position = states.HistoryPosition(
        metrics_bytes=len(history),
        seconds=max([kept.header.seconds or 0, *(row.time for row in rows)]),
        recent_scores=tuple(game.score for game in games),
        evaluated_step=max((row.step for row in rows if isinstance(row, metrics.Eval)), default=0),
        recent_steps=tuple(game.step for game in games),
        metrics_crc32=zlib.crc32(history),
    )
    header = states.Header(step, _updates_by(step, settings), *_streams(settings.seed, step), position)
    return Start(parent, settings, header, arrays, history, from_snapshot=True)


def _updates_by(step: int, settings: Settings) -> int:
    return max(0, step - settings.warmup_steps) // settings.update_period_steps


def _streams(seed: int, step: int) -> tuple[str, str]:
    exploration, sampling = (
        json.dumps(stream.generator(seed, step).bit_generator.state)
        for stream in (Stream.EXPLORATION, Stream.SAMPLING)
    )
    return exploration, sampling


def adapted(start: Start, new: Settings, keep_replay: bool) -> Start:
    """With a state that a trainer of these settings can resume."""
    old, step, arrays = start.settings, start.header.step, dict(start.arrays)
    if new.steps <= step:
        raise UserError(f"{start.parent} has done {step:,} steps by then; give the fork a larger --steps.")
    parent = weights.Parent(units.printable(str(start.parent.path.resolve())), step)
    header = msgspec.structs.replace(start.header, settings=new.values(), version=VERSION, parent=parent)
    # The loop makes the updates that are due by its own count, and would rush, or idle, to meet the parent's.
    if any(
        getattr(old, name) != getattr(new, name) for name in ("warmup_steps", "update_period_steps", "envs")
    ):
        header = msgspec.structs.replace(header, update_count=_updates_by(step, new))
    if new.seed != old.seed:
        exploration, sampling = _streams(new.seed, step)
        header = msgspec.structs.replace(header, exploration=exploration, sampling=sampling)
    if not keep_replay:
        if "held_out" not in arrays:
            raise UserError(f"{start.parent} had not begun to learn by step {step:,}; start a new run.")
        header = msgspec.structs.replace(header, chunks=(), steps_to_refill=min(step, new.replay_capacity))
    lost = {
        "replay.": not keep_replay or old.priority_exponent != new.priority_exponent,
        "optimiser.": old.optimiser != new.optimiser,
        "explorer.": old.exploration != new.exploration,
        "reward.": old.reward != new.reward,
    }
    prefixes = tuple(prefix for prefix in lost if lost[prefix])
    arrays = {name: array for name, array in arrays.items() if not name.startswith(prefixes)}
    return start._replace(header=header, arrays=arrays)
