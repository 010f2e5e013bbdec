"""Keeps the player going at the console's speed, beside training, for as long as someone watches."""

import time
from collections.abc import Callable, Mapping

from torch import Tensor

from dqn_tui.agent import hardware
from dqn_tui.agents.player import Player
from dqn_tui.atari.clock import Clock
from dqn_tui.runs.link import Server

WATCH_SECONDS = 2  # without a request for pictures, after which nobody is watching
_WEIGHTS_SECONDS = 2


class Show:
    def __init__(self, player: Player, server: Server, steps_per_second: float) -> None:
        self._player, self._server = player, server
        self.epsilon, self.evaluating = 1.0, False
        self._weights_due = 0.0
        self.clock = Clock(self._step, steps_per_second, self._watched)
        self.clock.start(lambda: hardware.tune_thread(1))

    def offer_weights(self, weights: Callable[[], Mapping[str, Tensor]], now: bool = False) -> None:
        """Call between rounds, while the weights stand still."""
        if now or (time.monotonic() >= self._weights_due and self._watched()):
            self._player.load(weights())
            self._weights_due = time.monotonic() + _WEIGHTS_SECONDS

    def _watched(self) -> bool:
        return self._server.seconds_unwatched() < WATCH_SECONDS

    def _step(self) -> None:
        self._server.publish(self._player.step(self.epsilon, self.evaluating))
