"""Where the host's time goes in a round, timed from outside the loop."""

import time
from collections.abc import Callable

from dqn_tui.dqn.loop import Loop
from dqn_tui.runs.scalars import PHASES


class Stopwatch:
    """Each moment counts towards one of the phases, or towards none while the trainer is idle."""

    def __init__(self, loop: Loop) -> None:
        self._seconds: dict[str | None, float] = dict.fromkeys((*PHASES, None), 0.0)
        self._phase: str | None = None
        self._since, self._rounds = time.perf_counter(), 0
        vars(loop.emulator)["step"] = self._timed(loop.emulator.step, "emulator", then="acting")
        vars(loop)["learn"] = self._timed(loop.learn, "updating", then="upkeep")

    def _timed[**P, T](self, function: Callable[P, T], phase: str, then: str) -> Callable[P, T]:
        def call(*arguments: P.args, **options: P.kwargs) -> T:
            self.enter(phase)
            result = function(*arguments, **options)
            self.enter(then)
            return result

        return call

    def begin_round(self) -> None:
        self._rounds += 1
        self.enter("choosing")

    def enter(self, phase: str | None) -> None:
        now = time.perf_counter()
        self._seconds[self._phase] += now - self._since
        self._phase, self._since = phase, now

    def take(self) -> dict[str, float]:
        """The milliseconds of each phase in a mean round, since the last call."""
        seconds, rounds = self._seconds, self._rounds
        self._seconds, self._rounds = dict.fromkeys(seconds, 0.0), 0
        return {phase: 1000 * seconds[phase] / rounds for phase in PHASES} if rounds else {}
