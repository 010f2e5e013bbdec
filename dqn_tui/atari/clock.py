"""Taking steps at the console's speed."""

import threading
import time
from collections.abc import Callable

PLAYBACK_SPEEDS = (0.25, 0.5, 1, 2, 4, 8)


class Clock:
    """Calls `step` from a thread of its own, once started, unless it is paused or `wanted` says no."""

    def __init__(
        self, step: Callable[[], None], steps_per_second: float, wanted: Callable[[], bool] = lambda: True
    ) -> None:
        self._step, self._steps_per_second, self._wanted = step, steps_per_second, wanted
        self.speed, self.paused = 1.0, False
        self._stepping, self._closed = threading.Lock(), threading.Event()

    def start(self, prepare_thread: Callable[[], None] = lambda: None) -> None:
        self._thread = threading.Thread(target=self._tick, args=(prepare_thread,), name="player", daemon=True)
        self._thread.start()

    def describe(self) -> str:
        return f"The game plays at {self.speed:g}× the console's speed."

    def advance(self) -> None:
        with self._stepping:
            self._step()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _tick(self, prepare_thread: Callable[[], None]) -> None:
        prepare_thread()
        due = time.monotonic()
        while not self._closed.wait(max(0, due - time.monotonic())):
            if self.paused or not self._wanted():
                due = time.monotonic() + 0.05
            else:
                self.advance()
                due = max(due + 1 / (self._steps_per_second * self.speed), time.monotonic() - 0.1)


def next_speed(speed: float, change: int) -> float:
    return PLAYBACK_SPEEDS[max(0, min(len(PLAYBACK_SPEEDS) - 1, PLAYBACK_SPEEDS.index(speed) + change))]
