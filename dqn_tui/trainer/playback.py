"""Keeps the player going at the console's speed, beside training, for as long as someone watches."""

import time

from dqn_tui.agents.player import Player
from dqn_tui.atari.clock import Clock
from dqn_tui.atari.protocol import Protocol
from dqn_tui.devices import hardware, transfer
from dqn_tui.dqn.loop import Loop
from dqn_tui.text.errors import explain
from dqn_tui.trainer.reporter import Reporter
from dqn_tui.trainer.state import WeightsCopy

_WATCH_SECONDS = 2  # without a request for pictures, after which nobody is watching
_WEIGHTS_SECONDS = 2


class Playback:
    def __init__(self, player: Player, loop: Loop, reporter: Reporter) -> None:
        self._player, self._loop, self._reporter = player, loop, reporter
        self._new_weights: list[list[transfer.Arrays]] = []  # loaded by the player's own thread
        self._evaluated: WeightsCopy | None = None
        self._weights_due, self._broken = 0.0, False
        rate = Protocol.of(loop.settings, loop.settings.max_game_frames).steps_per_second
        self.clock = Clock(self._step, rate, lambda: self.watched)
        self.clock.start(lambda: hardware.tune_thread(1))

    @property
    def watched(self) -> bool:
        return self._reporter.server.seconds_unwatched() < _WATCH_SECONDS

    def follow(self, evaluated: WeightsCopy | None) -> None:
        """Play like this evaluation, or else like training. Call it between rounds."""
        agent = self._loop.agent
        self._player.training_step = None if evaluated else self._loop.step
        if evaluated and evaluated is not self._evaluated:
            self._new_weights, self._weights_due = [[evaluated.arrays]], 0
        elif not evaluated and self.watched and time.monotonic() >= self._weights_due:
            parts = (agent.online, agent.explorer, *([agent.reward] if agent.reward.bonus_name else []))
            self._new_weights = [[transfer.copy_out(part.state_dict()) for part in parts]]
            self._weights_due = time.monotonic() + _WEIGHTS_SECONDS
        self._evaluated = evaluated

    def _step(self) -> None:
        if self._broken:
            return
        try:
            if new_weights := self._new_weights:
                self._player.load(*(arrays() for arrays in new_weights.pop()))
            self._reporter.server.publish(self._player.step(self._loop.settings.eval_epsilon))
        except Exception as error:  # a part's fault here is no reason to end the run
            self._broken = True
            self._reporter.notify(f"The game on show has stopped. {explain(error)}")
