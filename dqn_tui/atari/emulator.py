"""Games side by side on ale-py's native vector emulator, with the paper's preprocessing."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dqn_tui.atari import console, rooms
from dqn_tui.atari.console import SCORE_WRAP
from dqn_tui.atari.flicker import Afterglow
from dqn_tui.atari.protocol import Protocol

# What SB3's and CleanRL's wrappers do after a lost life. After a reset, they leave out the first.
LIFE_START = np.array([0, 1, 2])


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


def _seeds(entropy: Sequence[int], count: int) -> NDArray[np.int64]:
    return np.random.default_rng(entropy).integers(1, 2**31, count)


class Emulator:
    """Making one holds the interpreter for about 0.1 s a game. Nothing else here holds it."""

    def __init__(self, game: str, protocol: Protocol, stack: int, count: int = 1, cores: int = 1) -> None:
        self.count, self._game = count, game
        self._env = console.make(game, protocol, count, cores, stack_num=stack, frameskip=protocol.frame_skip)
        self.action_names = tuple(action.name for action in self._env.ale.get_action_set())
        self._fire_start = protocol.fire_start and self.action_names[1] == "FIRE"

    def reset(self, entropy: Sequence[int]) -> Step:
        """Start new games. The same entropy and actions always give the same games."""
        stacks: Any
        stacks, info = self._env.reset(seed=_seeds(entropy, self.count))
        zeros, no = np.zeros(self.count), np.zeros(self.count, bool)
        lives = console.lives(self._game, info["lives"])
        self._last = Step(stacks, zeros.astype(np.float32), zeros, zeros.astype(np.int32), lives, no, no, no)
        self._life_steps = np.ones(self.count, np.int64)
        return self._last

    def overruled(self, actions: NDArray[np.int64]) -> NDArray[np.int64]:
        """`actions`, except where the protocol starts a life for the agent."""
        if not self._fire_start:
            return actions
        starting = self._life_steps < len(LIFE_START)
        return np.where(starting, LIFE_START.take(self._life_steps, mode="clip"), actions)

    def step(self, actions: NDArray[np.int64]) -> Step:
        self.send(actions)
        return self.receive()

    def send(self, actions: NDArray[np.int64]) -> None:
        """Begin a step in the emulator's own threads."""
        self._env.send(actions)

    def receive(self) -> Step:
        """Wait for the step that `send` began."""
        stacks, rewards, game_over, cut, info = self._env.recv()
        last, going_on, lives = self._last, ~self._last.ended, console.lives(self._game, info["lives"])
        rewards = np.where(rewards < -SCORE_WRAP // 2, rewards + SCORE_WRAP, rewards).astype(np.float32)
        self._last = Step(
            stacks=stacks,
            rewards=rewards,
            scores=np.where(going_on, last.scores + rewards, 0),
            lengths=np.where(going_on, last.lengths + 1, 0),
            lives=lives,
            life_lost=(lives < last.lives) & going_on,
            game_over=game_over,
            ended=game_over | cut,
        )
        if self._fire_start:
            self._life_steps = np.where(self._last.life_lost, 0, np.where(going_on, self._life_steps + 1, 1))
        return self._last


class ColourTwin:
    """The colour screen of a one-game `Emulator`, which does not give it out.

    Given the same entropy and actions, this plays the same game. It goes frame by frame, because many games
    draw their sprites by turns.
    """

    def __init__(self, game: str, protocol: Protocol) -> None:
        *_, height, width = console.cartridge(game)
        self._game, self._protocol = game, protocol
        view = {"img_height": height, "img_width": width, "grayscale": False, "maxpool": False}
        self._env = console.make(game, protocol, 1, 1, stack_num=1, frameskip=1, **view)

    def reset(self, entropy: Sequence[int]) -> NDArray[np.uint8]:
        """The first screen, twice: [2, height, 160, 3]."""
        screens: Any
        screens, info = self._env.reset(seed=(seeds := _seeds(entropy, 1)))
        self._rooms = rooms.Rooms(self._protocol, int(seeds[0])) if self._game == rooms.GAME else None
        return self._new_game(screens, info)

    @property
    def rooms_reached(self) -> tuple[int, ...]:
        return self._rooms.reached if self._rooms else ()

    def _new_game(self, screens: NDArray[np.uint8], info: dict[str, Any]) -> NDArray[np.uint8]:
        if self._rooms:
            self._rooms.new_game(noops=int(info["episode_frame_number"][0]))
        self._afterglow, self._ended = Afterglow(screens[0, 0]), False
        return self._afterglow.screens()

    def step(self, actions: NDArray[np.int64]) -> NDArray[np.uint8]:
        """The step's last two frames, as `Afterglow` gives them: [2, height, 160, 3]."""
        if self._ended:
            screens, *_, info = self._env.step(actions)
            return self._new_game(screens, info)
        for _ in range(self._protocol.frame_skip):
            screens, _, game_over, cut, _ = self._env.step(actions)
            self._afterglow.add(screens[0, 0])
            if self._rooms:
                self._rooms.play_frame(int(actions[0]))
            self._ended = bool(game_over[0] or cut[0])
            if self._ended:
                break
        return self._afterglow.screens()
