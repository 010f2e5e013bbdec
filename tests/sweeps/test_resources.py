"""What each cell is given to run on. GPUs are simulated, by a total speed for each count of cells."""

import itertools
from collections import Counter
from concurrent.futures import Future
from pathlib import Path
from types import SimpleNamespace

import pytest

from dqn_tui.config import presets
from dqn_tui.runs.directory import FORMAT_VERSION, Run
from dqn_tui.runs.messages import State, Status
from dqn_tui.sweeps import grid, resources, scheduler
from dqn_tui.sweeps.directory import Sweep
from dqn_tui.sweeps.resources import Pool
from dqn_tui.sweeps.sharing import TRIAL_SECONDS, Position, Sharing

GB = 10**9


def granted(cores, memory, gpus, count=40, most=None, **settings):
    waiting = [presets.build({"game": "Pong", **settings})] * count
    grants = Pool(cores, memory * GB, [size * GB for size in gpus], most).room_for(waiting)
    return [(grant.settings.device, grant.settings.replay_memory, grant.settings.threads) for grant in grants]


def test_as_many_run_as_cores_and_memory_allow():
    assert granted(2, 24, []) == [("auto", "auto", 1)] * 2
    assert granted(16, 20, []) == [("auto", "auto", 8)] * 2
    assert granted(16, 64, [], count=1) == [("auto", "auto", 16)]
    assert granted(16, 64, [], most=3, threads=2) == [("auto", "auto", 2)] * 3
    assert granted(4, 64, [80], device="cpu") == [("cpu", "auto", 1)] * 4
    assert granted(8, 4, []) == [("auto", "auto", 8)]  # its trainer will say what would fit


def test_each_gpu_starts_with_one_long_cell_or_as_many_brief_ones_as_there_are_cores_for():
    assert granted(16, 128, [80]) == [("cuda:0", "device", 16)]
    assert granted(128, 1000, [80] * 8) == [(f"cuda:{n}", "device", 16) for n in range(8)]
    assert granted(16, 128, [80], steps=100_000) == [("cuda:0", "device", 2)] * 8
    assert granted(16, 128, [80], count=2, steps=100_000) == [("cuda:0", "device", 8)] * 2
    assert granted(16, 128, [80, 80], most=4) == [("cuda:0", "device", 8), ("cuda:1", "device", 8)] * 2
    assert granted(16, 128, [0, 20], device="cuda") == [("cuda:1", "device", 16)]
    assert granted(16, 128, [80, 80], device="cuda:1") == [("cuda:1", "device", 16)]
    assert granted(16, 128, [6, 80]) == [("cuda:1", "device", 8), ("cuda:0", "host", 8)]
    assert granted(1, 128, [80], steps=100_000) == [("cuda:0", "device", 1)]


def test_what_a_cell_frees_goes_to_the_next():
    pool, waiting = Pool(8, 19 * GB, [], None), [presets.build({"game": "Pong"})] * 3
    for grant in pool.room_for(waiting):
        pool.take(grant)
    assert pool.room_for(waiting) == []
    pool.give_back(grant)
    assert pool.room_for(waiting) == [grant]


class Machine:
    """Stands in for the scheduler's threads and for the trainers. Each wait is five seconds of training."""

    def __init__(self, totals):
        self._totals, self._now, self._running, self._statuses = totals, 0, {}, {}
        self.joined = []  # how many cells each one made on its GPU

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def _counts(self):
        return Counter(settings.device for _, settings, _ in self._running.values())

    def submit(self, run_cell, sweep, cell, stopping):
        path, settings = sweep.run(cell).path, cell.settings
        self._running[future := Future()] = (path, settings, self._now)
        self._statuses[path] = Status(format_version=FORMAT_VERSION, state=State.STARTING)
        self.joined.append(self._counts()[settings.device])
        return future

    def status(self, run):
        return self._statuses[run.path]

    def wait(self, *_):
        self._now += 5
        counts, done = self._counts(), []
        for future, (path, settings, began) in list(self._running.items()):
            step, count, state = self._statuses[path].step, counts[settings.device], State.COMPILING
            if self._now - began > 60:
                step += 5 * self._totals[min(count, len(self._totals)) - 1] // count
                state = State.EVALUATING if self._now % 20 == 0 else State.TRAINING
            self._statuses[path] = Status(
                format_version=FORMAT_VERSION, state=state, step=step, heartbeat=self._now
            )
            if step >= settings.steps:
                del self._running[future]
                future.set_result(None)
                done.append(future)
        return SimpleNamespace(done=done)


@pytest.mark.parametrize(
    ("cores", "gpus", "totals", "most", "last"),
    [
        (16, [80], [20_000, 21_000], 2, 1),
        (16, [80], [10_000, 17_000, 21_000, 20_000], 4, 3),
        (128, [80] * 8, [20_000, 30_000, 31_000], 3, 2),
        (4, [80], [10_000, 20_000, 30_000], 2, 2),
        (16, [80, 1], [10_000, 17_000, 17_000], 3, 2),
    ],
    ids=["no gain", "three", "eight GPUs", "few cores", "one GPU is full"],
)
def test_the_scheduler_adds_cells_to_a_gpu_while_that_is_faster(monkeypatch, cores, gpus, totals, most, last):
    machine = Machine(totals)
    cells = grid.cells({"game": "Pong", "steps": 10**7}, {"seed": list(range(10 * len(gpus)))})
    monkeypatch.setattr(resources, "gpu_room", lambda: [size * GB for size in gpus])
    monkeypatch.setattr(resources.machine, "cores", lambda: cores)
    monkeypatch.setattr(resources.machine, "free_memory", lambda: 8 * cores * GB)
    monkeypatch.setattr(scheduler, "ThreadPoolExecutor", lambda _: machine)
    monkeypatch.setattr(scheduler, "wait", machine.wait)
    monkeypatch.setattr(Run, "stored_status", lambda run: machine.status(run))
    ended = list(scheduler._schedule_here(Sweep(Path("absent")), cells, None, lambda: False))
    assert sorted((cell.name, problem) for cell, problem in ended) == sorted((c.name, "") for c in cells)
    assert (max(machine.joined), max(machine.joined[len(cells) // 2 :])) == (most, last)


def test_a_trial_compares_each_cell_with_itself_and_starts_again_if_it_is_disturbed():
    sharing, clock = Sharing(), itertools.count(0, TRIAL_SECONDS)

    def observe(**speeds):
        now = next(clock)
        sharing.observe({cell: speed and Position(speed * now, now) for cell, speed in speeds.items()})
        return sharing.limit

    assert [observe(a=100), observe(a=None), observe(a=100), observe(a=100)] == [1, 1, 1, 2]
    assert [observe(a=80, slow=None), observe(a=80, slow=1), observe(a=80, slow=1)] == [2, 2, 3]
    assert [observe(b=9, c=9, d=9), observe(b=9, c=9, d=9)] == [3, 2]  # none of these was measured before
    assert [observe(b=12, c=12), observe(b=12, c=12)] == [2, 3]
    assert [observe(b=8, c=8, e=1000) for _ in range(2)] == [3, 2]
    assert [observe(b=12, c=12) for _ in range(3)] == [2, 2, 2]
