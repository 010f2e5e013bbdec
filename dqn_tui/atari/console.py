"""ale-py's vector emulator, set up for a protocol, and mended where it misreads a game."""

import functools
import os
import platform
from pathlib import Path
from typing import Any, NamedTuple

import ale_py
import numpy as np
from numpy.typing import NDArray

from dqn_tui.atari import games
from dqn_tui.atari.protocol import Protocol
from dqn_tui.text.errors import UserError

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
# It announces ALE_ROMS_DIR at each load. Redirecting standard output would silence other threads too.
vars(ale_py.roms)["print"] = lambda *_: None

# Some games count their score in six digits. When that overflows, the reward is this much too low.
SCORE_WRAP = 1_000_000
# ale-py reads Q*bert's lives as a `char`, which on ARM has no sign.
_MISREADS_QBERT = platform.machine() == "aarch64"


def rom(game: str) -> Path:
    name = games.roms()[game]
    try:
        path = ale_py.roms.get_rom_path(name)
    except OSError as error:
        folder = os.environ.get("ALE_ROMS_DIR")
        place = f"ALE_ROMS_DIR ({folder})" if folder else "ale-py's folder"
        if isinstance(error, NotADirectoryError):
            cause = f"{place} is not a folder"
        elif isinstance(error, FileNotFoundError):
            cause = f"{place} has no {name}.bin"
        else:
            cause = f"{name}.bin in {place} cannot be used ({error.strerror or 'its checksum is wrong'})"
        fix = "mend that, or unset ALE_ROMS_DIR to use ale-py's own ROMs" if folder else "reinstall ale-py"
        raise UserError(f"{game} cannot be played because {cause}; {fix}.") from None
    assert path
    return path


class Cartridge(NamedTuple):
    minimal_actions: int
    legal_actions: int
    screen_height: int
    screen_width: int


@functools.cache  # loading a game takes 0.1 s
def cartridge(game: str) -> Cartridge:
    ale = ale_py.ALEInterface()
    ale.loadROM(str(rom(game)))
    return Cartridge(len(ale.getMinimalActionSet()), len(ale.getLegalActionSet()), *ale.getScreenDims())


def action_count(game: str, full_actions: bool) -> int:
    return cartridge(game).legal_actions if full_actions else cartridge(game).minimal_actions


def make(game: str, protocol: Protocol, count: int, threads: int, **view: Any) -> ale_py.AtariVectorEnv:
    # ale-py's own life signals stay off: they cannot be told from the end of a game.
    return (_EndingQbert if game == "Qbert" and _MISREADS_QBERT else ale_py.AtariVectorEnv)(
        rom(game).stem,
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


def lives(game: str, reported: NDArray[np.int32]) -> NDArray[np.int32]:
    """For Amidar, ale-py gives the spare lives together with a flag that is worth 8."""
    return np.where(reported > 0, reported % 8 + 1, 0) if game == "Amidar" else reported


def has_true_lives(game: str, most: int) -> bool:
    """`most` is the highest count so far. ale-py gives 1 throughout where it has no counter."""
    return most > 1 and not (game == "Qbert" and _MISREADS_QBERT)


class _EndingQbert(ale_py.AtariVectorEnv):
    """FIRE at the last death starts a new game at once, which on ARM shows only as the score's fall to 0."""

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        self._restarted = np.zeros(self.num_envs, bool)
        self._rng = np.random.default_rng(seed)
        return super().reset(seed=seed, options=options)

    def step(self, actions: NDArray[np.int64]) -> Any:
        self.send(actions)
        return self.recv()

    def recv(self) -> Any:
        stacks, rewards, game_over, cut, info = super().recv()
        if (fresh := self._restarted).any():
            # Seeded, so that a twin which stopped some frames earlier goes on to the same game.
            seeds = self._rng.integers(1, 2**31, fresh.sum())
            stacks, info = super().reset(seed=seeds, options={"reset_mask": fresh})
            rewards, game_over, cut = np.where(fresh, 0, rewards), game_over & ~fresh, cut & ~fresh
        self._restarted = fell = (rewards < 0) & (rewards > -0.99 * SCORE_WRAP)
        return stacks, np.where(fell, 0, rewards), game_over | fell, cut & ~fell, info
