"""At which steps a run keeps its weights, and which of those snapshots it can best do without.

The steps are planned to fit the room that is left, so a trainer never has to delete a snapshot.
"""

import bisect
from collections.abc import Iterator, Sequence
from pathlib import Path

from dqn_tui.config.settings import Settings
from dqn_tui.runs import lineage
from dqn_tui.runs.directory import Run

_HEADER_BYTES = 20_000
_LEAST_GAP_STEPS = 100
# Round numbers from one power of ten to the next, the finest first.
_SPARSE = (10, 20, 50)
_SERIES = (
    (10, 12, 15, 20, 25, 30, 35, 40, 45, 50, 60, 70, 80, 90),
    (10, 15, 20, 25, 30, 40, 50, 60, 70, 80),
    (10, 15, 20, 30, 40, 50, 70),
    (10, 20, 30, 50),
    _SPARSE,
    (10,),
)


def path(run: Run, step: int) -> Path:
    return run.checkpoints / f"snapshot-{step:012d}.safetensors"


def _round_steps(series: Sequence[int], gap: int, last: int) -> Iterator[int]:
    """Up to `last`, and at least `gap` from 0 and from each other."""
    before = 0
    for step in (number * 10**power for power in range(len(str(last))) for number in series):
        if before + gap <= step <= last:
            yield (before := step)


def plan(settings: Settings, step: int, most: int) -> list[int]:
    """At most `most` steps after `step`. None is in the warm-up, in which no weight changes."""
    gap = max(settings.warmup_steps, settings.envs, _LEAST_GAP_STEPS)
    for series in _SERIES:
        steps = [later for later in _round_steps(series, gap, settings.steps) if later > step]
        if len(steps) <= most:
            return steps
    return steps[len(steps) - most :]


def room(run: Run, megabytes: int, weights_bytes: int) -> int:
    """How many more fit. Those that a fork has from its parent are not counted."""
    origin = lineage.origin(run)
    own = [path for path, step in run.snapshots().items() if not origin or step > origin.step]
    left = megabytes * 10**6 - sum(path.stat().st_size for path in own)
    return max(0, left // (weights_bytes + _HEADER_BYTES))


def surplus(run: Run) -> list[Path]:
    """All but the first from each of 100k, 200k, 500k, 1M and so on."""
    found = run.snapshots()
    bounds = list(_round_steps(_SPARSE, 1, max(found.values(), default=0)))
    firsts = {bisect.bisect(bounds, step): path for path, step in reversed(found.items())}
    return [path for path in found if path not in firsts.values()]
