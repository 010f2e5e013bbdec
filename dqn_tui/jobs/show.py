"""Keeps the player going at the console's speed, beside training, for as long as someone watches."""

import threading
import time
from collections.abc import Callable, Mapping

from torch import Tensor

from dqn_tui.agent import hardware
from dqn_tui.jobs.player import Player
from dqn_tui.runs.link import Server

WATCH_SECONDS = 2  # without a request for pictures, after which nobody is watching
_WEIGHTS_SECONDS = 2


class Show:
    def __init__(self, player: Player, server: Server, steps_per_second: float) -> None:
        self._player, self._server, self._steps_per_second = player, server, steps_per_second
        self.epsilon, self.speed, self.paused, self.evaluating = 1.0, 1.0, False, False
        self._weights_due = 0.0
        self._stepping, self._closed = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._play, name="player", daemon=True)
        self._thread.start()

    def offer_weights(self, weights: Callable[[], Mapping[str, Tensor]], now: bool = False) -> None:
        """Call between rounds, while the weights stand still."""
        if now or (
            time.monotonic() >= self._weights_due and self._server.seconds_unwatched() < WATCH_SECONDS
        ):
            self._player.load(weights())
            self._weights_due = time.monotonic() + _WEIGHTS_SECONDS

    def advance(self) -> None:
        with self._stepping:
            self._server.publish(self._player.step(self.epsilon, self.evaluating))

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _play(self) -> None:
        hardware.tune_thread(1)
        due = time.monotonic()
        while not self._closed.wait(max(0, due - time.monotonic())):
            if self.paused or self._server.seconds_unwatched() > WATCH_SECONDS:
                due = time.monotonic() + 0.05
            else:
                self.advance()
                due = max(due + 1 / (self._steps_per_second * self.speed), time.monotonic() - 0.1)
