"""The replay: each screen once, as bytes, sampled with fixed shapes and no host synchronisation."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dqn_tui.agent.network import BLOCKED_SHAPE, to_blocks

_SCREEN_BYTES = math.prod(BLOCKED_SHAPE)
_SLOT_BYTES = _SCREEN_BYTES + 32
# A game's first screen takes a slot and is no transition. The spare covers games of 100 steps or more.
_SPARE = 1.01


class Batch(NamedTuple):
    screens: Tensor  # [B, stack + 1, 441, 16] uint8: the state is [:, :-1] and the next state [:, 1:]
    actions: Tensor  # [B] int64
    rewards: Tensor  # [B] float32
    terminals: Tensor  # [B] bool


def bytes_needed(capacity: int) -> int:
    return math.ceil(capacity * _SPARE) * _SLOT_BYTES


def rows_needed(capacity: int, envs: int, stack: int) -> int:
    """How many of the latest rows a replay keeps."""
    return math.ceil(capacity * _SPARE / envs) + 1 + stack


class Replay:
    """A ring of rows, with one slot in each row for each game.

    A slot holds a screen and what led to it: the action, its reward, whether that was terminal, and the
    length of the game so far. The transition of a slot reads the rows just before it, and no further
    back than its game goes, so it can never join two games.
    """

    def __init__(self, capacity: int, envs: int, stack: int, device: torch.device) -> None:
        self.capacity, self.device, self._envs, self._stack = capacity, device, envs, stack
        rows = rows_needed(capacity, envs, stack)
        self.window = rows - stack  # rows whose history is still in the ring
        self._slots = slots = rows * envs

        def zeros(*shape: int, dtype: torch.dtype = torch.int64) -> Tensor:
            return torch.zeros(shape, dtype=dtype, device=device)

        # One more slot stays black, for the screens from before a game began. Screens are int64 words
        # because indexing costs by the element. NumPy takes host memory lazily, and in huge pages.
        shape = (slots + 1, _SCREEN_BYTES // 8)
        self._screens = torch.from_numpy(np.zeros(shape, np.int64)) if device.type == "cpu" else zeros(*shape)
        self._actions, self._lengths = zeros(slots), zeros(slots, dtype=torch.int32)
        self._rewards, self._terminals = zeros(slots, dtype=torch.float32), zeros(slots, dtype=torch.bool)
        # Transitions are numbered as they come. The last entry takes the writes for first screens.
        self._slot_of_transition = zeros(slots + 1)
        self._transitions_before_row = zeros(self.window)
        self._rows_added, self._transitions_added, self.size = zeros(), zeros(), zeros()
        self._lags = torch.arange(stack, -1, -1, device=device)

    def add(
        self, screens: Tensor, actions: Tensor, rewards: Tensor, terminals: Tensor, lengths: Tensor
    ) -> None:
        """Append up to `window` rows: screens [R, envs, 84, 84] uint8, and the rest [R, envs]."""
        numbers = self._rows_added * self._envs + torch.arange(lengths.numel(), device=self.device)
        slots, rows = numbers % self._slots, numbers // self._envs
        lengths = lengths.flatten()
        self._screens.index_copy_(0, slots, to_blocks(screens).view(len(slots), -1).view(torch.int64))
        self._actions.index_copy_(0, slots, actions.flatten().long())
        self._rewards.index_copy_(0, slots, rewards.flatten())
        self._terminals.index_copy_(0, slots, terminals.flatten())
        self._lengths.index_copy_(0, slots, lengths)

        # The first rows of a restored replay come from the middle of games, without their history.
        is_transition = ((lengths > 0) & (lengths.clamp(max=self._stack) <= rows)).long()
        before = self._transitions_added + is_transition.cumsum(0) - is_transition
        self._slot_of_transition.index_copy_(
            0, torch.where(is_transition.bool(), before % self._slots, self._slots), slots
        )
        self._transitions_before_row.index_copy_(0, rows[:: self._envs] % self.window, before[:: self._envs])
        self._transitions_added += is_transition.sum()
        self._rows_added += len(screens)
        overwritten = self._transitions_before_row.gather(0, (self._rows_added % self.window)[None])[0]
        torch.clamp(self._transitions_added - overwritten, max=self.capacity, out=self.size)

    def sample(self, draws: Tensor) -> Batch:
        """For each of the non-negative `draws` [B] int64, transition `draw % size`, oldest first."""
        numbers = self._transitions_added - self.size + draws % self.size
        slots = self._slot_of_transition[numbers % self._slots]
        history = (slots[:, None] - self._lags * self._envs) % self._slots
        history = torch.where(self._lags <= self._lengths[slots][:, None], history, self._slots)
        screens = self._screens.index_select(0, history.flatten()).view(torch.uint8)
        return Batch(
            screens.view(len(draws), -1, *BLOCKED_SHAPE),
            self._actions[slots],
            self._rewards[slots],
            self._terminals[slots],
        )
