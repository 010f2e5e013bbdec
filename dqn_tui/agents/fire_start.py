"""A protocol's `fire_start`, for an environment of Gymnasium's."""

from typing import Any, SupportsFloat

import gymnasium

from dqn_tui.atari.emulator import LIFE_START


class FireStart(gymnasium.Wrapper[Any, Any, Any, Any]):
    """The first actions of each life are taken for the agent, as in `Emulator.overruled`."""

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**options)
        self._lives, self._due = info["lives"], list(LIFE_START[1:])
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        result = self.env.step(self._due.pop(0) if self._due else action)
        lives = result[-1]["lives"]
        self._lives, self._due = lives, list(LIFE_START) if lives < self._lives else self._due
        return result
