"""When to measure the agent and the machine, so that it costs training next to nothing."""

import logging
import math
import time
from collections import deque

import torch

from dqn_tui.devices import cuda, machine, transfer
from dqn_tui.dqn.diagnostics import Diagnostics
from dqn_tui.dqn.loop import Loop
from dqn_tui.runs.scalars import ACTIONS, DIAGNOSTICS, MACHINE, ROUND
from dqn_tui.trainer.stopwatch import Stopwatch

_SHARE = 0.01  # of training time, at most
# A long run is measured less often, which keeps its history small: once in this part of its time so far.
_DETAIL, _LONGEST_SECONDS = 500, 60


class Measurements:
    """Each is begun after one row of the history and read for the next, so the host never waits for it."""

    def __init__(self, loop: Loop) -> None:
        self._loop, self._diagnostics, self.stopwatch = loop, Diagnostics(loop.agent), Stopwatch(loop)
        self._update_count, self._due = loop.update_count, 0.0
        self._costs: deque[float] = deque(maxlen=2)  # so that one slow pass leaves no long gap
        self._cores = loop.settings.threads or machine.cores()
        self._clocks = time.perf_counter(), time.process_time()
        self._of_agent: transfer.Arrays = dict
        self._of_machine: dict[str, float] = {}

    def take(self) -> dict[str, float]:
        """The last measurement by name, once."""
        scalars = {name: array.tolist() for name, array in self._of_agent().items()}
        shares = zip(self._loop.emulator.action_names, scalars.pop(ACTIONS, ()), strict=False)
        scalars |= {ACTIONS + name: share for name, share in shares} | self._of_machine
        self._of_agent, self._of_machine = dict, {}
        return scalars

    def begin_if_due(self, seconds: float, replay_size: int) -> None:
        """`seconds` are those of training. Nothing is measured of a warm-up."""
        if self._loop.update_count == self._update_count and not self._costs:
            self._measure_host()
        elif seconds >= self._due and replay_size:
            start = time.perf_counter()
            try:
                self._begin(replay_size)
            except Exception:  # such as a lack of memory, which training itself may not have
                logging.getLogger("dqn_tui").exception("The diagnostics failed; training goes on without.")
                self._due = math.inf
                return
            self._costs.append(time.perf_counter() - start)
            # The first pass pays for what the libraries set up, so it says nothing of the next.
            wait = min(self._costs) / _SHARE if len(self._costs) > 1 else 0
            self._due = seconds + max(wait, min(seconds / _DETAIL, _LONGEST_SECONDS))

    def _begin(self, replay_size: int) -> None:
        device = self._loop.agent.device
        gpus = [device] if device.type == "cuda" else []
        self._of_machine = self._measure_host() | (_measure_gpu(device) if gpus else {})
        with torch.random.fork_rng(gpus):  # the clock decides when this is, so it must not disturb training
            for generator in (torch.default_generator, *(cuda.generator(gpu) for gpu in gpus)):
                generator.manual_seed(self._loop.step)
            scalars, shares = self._diagnostics.measure(replay_size)
        named = {DIAGNOSTICS + name: value for name, value in scalars.items()}
        self._of_agent = transfer.copy_out(named | {ACTIONS: shares})

    def _measure_host(self) -> dict[str, float]:
        """Since the last call."""
        (wall, cpu), self._clocks = self._clocks, (time.perf_counter(), time.process_time())
        busy = (self._clocks[1] - cpu) / (self._clocks[0] - wall)
        scalars = {MACHINE + "cpu_cores_busy": busy, MACHINE + "cpu_cores": self._cores}
        return scalars | {ROUND + phase: ms for phase, ms in self.stopwatch.take().items()}


def _measure_gpu(device: torch.device) -> dict[str, float]:
    if not (load := cuda.load_of(device.index)):
        return {}
    total = torch.cuda.get_device_properties(device).total_memory
    return {
        MACHINE + "gpu_load": load.percent_busy / 100,
        MACHINE + "gpu_used_gb": max(0, total - load.free_bytes) / 1e9,
        MACHINE + "gpu_total_gb": total / 1e9,
    }
