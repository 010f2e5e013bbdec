"""Games side by side on ale-py's native vector emulator, with the paper's preprocessing."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import ale_py
import numpy as np
from numpy.typing import NDArray

from dqn_tui.atari import games
from dqn_tui.atari.protocol import Protocol

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)

# Some games count their score in six digits. When that overflows, the reward is this much too low.
_SCORE_WRAP = 1_000_000
# What SB3's and CleanRL's wrappers do after a lost life. After a reset, they leave out the first.
_LIFE_START = np.array([0, 1, 2])


class Step(NamedTuple):
    """Where each of N games stands after a step. The step after a game ends only starts the next."""

    stacks: NDArray[np.uint8]  # [N, stack, 84, 84], oldest first; zeros from before the game began
    rewards: NDArray[np.float32]  # unclipped
    scores: NDArray[np.float64]  # of the game so far
    lengths: NDArray[np.int32]  # steps of the game so far; 0 for its first screen, which is no transition
    lives: NDArray[np.int32]
    life_lost: NDArray[np.bool_]
    game_over: NDArray[np.bool_]
    ended: NDArray[np.bool_]  # over, or cut at the protocol's frame limit


def _make(game: str, protocol: Protocol, count: int, threads: int, **view: Any) -> ale_py.AtariVectorEnv:
    # ale-py's own life signals stay off: they cannot be told from the end of a game.
    return ale_py.AtariVectorEnv(
        games.roms()[game],
        count,
        num_threads=min(threads, count),
        max_num_frames_per_episode=protocol.max_frames,
        repeat_action_probability=protocol.sticky_actions,
        full_action_space=protocol.full_actions,
        noop_max=protocol.noop_max + 1,  # ale-py's bound is exclusive
        reward_clipping=False,
        use_fire_reset=False,
        **view,
    )


def _seeds(entropy: Sequence[int], count: int) -> NDArray[np.int64]:
    return np.random.default_rng(entropy).integers(1, 2**31, count)


class Emulator:
    """Making one holds the interpreter for about 0.1 s a game. Nothing else here holds it."""

    def __init__(self, game: str, protocol: Protocol, stack: int, count: int = 1, cores: int = 1) -> None:
        self.count = count
        self._env = _make(game, protocol, count, cores, stack_num=stack, frameskip=protocol.frame_skip)
        self.action_names = tuple(action.name for action in self._env.ale.get_action_set())
        self._fire_start = protocol.fire_start and self.action_names[1] == "FIRE"

    def reset(self, entropy: Sequence[int]) -> Step:
        """Start new games. The same entropy and actions always give the same games."""
        stacks: Any
        stacks, info = self._env.reset(seed=_seeds(entropy, self.count))
        zeros, no = np.zeros(self.count), np.zeros(self.count, bool)
        self._last = Step(
            stacks, zeros.astype(np.float32), zeros, zeros.astype(np.int32), info["lives"], no, no, no
        )
        self._life_steps = np.ones(self.count, np.int64)
        return self._last

    def overruled(self, actions: NDArray[np.int64]) -> NDArray[np.int64]:
        """`actions`, except where the protocol starts a life for the agent."""
        if not self._fire_start:
            return actions
        starting = self._life_steps < len(_LIFE_START)
        return np.where(starting, _LIFE_START.take(self._life_steps, mode="clip"), actions)

    def step(self, actions: NDArray[np.int64]) -> Step:
        self.send(actions)
        return self.receive()

    def send(self, actions: NDArray[np.int64]) -> None:
        """Begin a step in the emulator's own threads."""
        self._env.send(actions)

    def receive(self) -> Step:
        """Wait for the step that `send` began."""
        stacks, rewards, game_over, cut, info = self._env.recv()
        last, going_on = self._last, ~self._last.ended
        rewards = np.where(rewards < -_SCORE_WRAP // 2, rewards + _SCORE_WRAP, rewards).astype(np.float32)
        self._last = Step(
            stacks=stacks,
            rewards=rewards,
            scores=np.where(going_on, last.scores + rewards, 0),
            lengths=np.where(going_on, last.lengths + 1, 0),
            lives=info["lives"],
            life_lost=(info["lives"] < last.lives) & going_on,
            game_over=game_over,
            ended=game_over | cut,
        )
        if self._fire_start:
            self._life_steps = np.where(self._last.life_lost, 0, np.where(going_on, self._life_steps + 1, 1))
        return self._last


class ColourTwin:
    """The colour screen of a one-game `Emulator`, which does not give it out.

    Given the same entropy and actions, this plays the same game. It goes frame by frame, so that the
    last two frames stay apart: many games draw their sprites on alternate frames.
    """

    def __init__(self, game: str, protocol: Protocol) -> None:
        console = ale_py.ALEInterface()
        console.loadROM(str(ale_py.roms.get_rom_path(games.roms()[game])))
        height, width = console.getScreenDims()
        self._frame_skip = protocol.frame_skip
        view = {"img_height": height, "img_width": width, "grayscale": False, "maxpool": False}
        self._env = _make(game, protocol, 1, 1, stack_num=2, frameskip=1, **view)

    def reset(self, entropy: Sequence[int]) -> NDArray[np.uint8]:
        """The first screen, twice: [2, height, 160, 3]."""
        screens: Any = self._env.reset(seed=_seeds(entropy, 1))[0]
        self._ended = False
        return np.asarray(screens[0, [1, 1]])

    def step(self, actions: NDArray[np.int64]) -> NDArray[np.uint8]:
        """The step's last two frames: [2, height, 160, 3]."""
        restarting = self._ended
        for _ in range(self._frame_skip):
            screens, _, game_over, cut, _ = self._env.step(actions)
            self._ended = bool(game_over[0] or cut[0])
            if restarting or self._ended:
                break
        return np.asarray(screens[0, [1, 1]] if restarting else screens[0])
