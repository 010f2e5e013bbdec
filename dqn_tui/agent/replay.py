"""The replay: each screen once, as bytes, sampled with fixed shapes and no host synchronisation."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dqn_tui.agent.network import BLOCKED_SHAPE, to_blocks
from dqn_tui.agent.priorities import Priorities
from dqn_tui.config import footprint
from dqn_tui.config.settings import Settings

_SCREEN_BYTES = math.prod(BLOCKED_SHAPE)
_LEAST_ERROR = 1e-6  # so that every transition can be drawn again


class Batch(NamedTuple):
    """B samples of T consecutive transitions. T is 1 unless the network is recurrent.

    The state is `screens[:, :stack]` and the next state `screens[:, -stack:]`. In a sequence, the state of
    step `t` is screen `t`, and its next state is screen `t + reach`.
    """

    screens: Tensor  # [B, screens, 441, 16] uint8
    actions: Tensor  # [B, T] int64
    returns: Tensor  # [B, T] float32: the discounted rewards on the way to the next state
    discounts: Tensor  # [B, T] float32: of the next state's value; 0 if terminal
    reaches: Tensor  # [B, T] int64: steps to the next state; 0 where a sequence has left its game
    places: Tensor  # [B] int64, for `Replay.prioritise`
    priorities: Tensor  # [B] float32

    def split(self, size: int) -> list[Batch]:
        return [Batch(*part) for part in zip(*(field.split(size) for field in self), strict=True)]


def rows_needed(capacity: int, envs: int, stack: int) -> int:
    """How many of the latest rows a replay keeps."""
    return math.ceil(capacity * footprint.SPARE / envs) + 1 + stack


class Replay:
    """A ring of rows, with one slot in each row for each game.

    A slot holds a screen and what led to it: the action, its reward, whether that was terminal, and the
    length of the game so far. The transition of a slot reads the rows around it, and only as far as its
    game goes, so it can never join two games.
    """

    def __init__(self, settings: Settings, capacity: int, device: torch.device) -> None:
        envs, stack, returns = settings.envs, settings.frame_stack, settings.return_steps
        self._settings, self._envs, self._stack = settings, envs, stack
        self.capacity, self.device = capacity, device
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
        self._priorities = Priorities(slots + 1, device) if settings.prioritised_replay else None
        self._highest_priority = torch.ones((), device=device)

        # In rows from a sample's first slot: those whose rewards count, and those whose screens are given.
        self._recurrent = settings.network == "recurrent"
        ahead = returns + (settings.sequence_steps - 1) * self._recurrent
        self._ahead = torch.arange(ahead, device=device)
        self._behind = torch.arange(-stack, 0, device=device)
        self._shown = torch.arange(-stack, ahead, device=device)
        self._powers = settings.discount ** torch.arange(returns + 1, device=device)

    def add(
        self, screens: Tensor, actions: Tensor, rewards: Tensor, terminals: Tensor, lengths: Tensor
    ) -> None:
        """Append up to `window` rows: screens [R, envs, 84, 84] uint8, and the rest [R, envs]."""
        numbers = self._rows_added * self._envs + torch.arange(lengths.numel(), device=self.device)
        slots, rows = numbers % self._slots, numbers // self._envs
        lengths, oldest = lengths.flatten(), self._oldest()
        self._screens.index_copy_(0, slots, to_blocks(screens).view(len(slots), -1).view(torch.int64))
        self._actions.index_copy_(0, slots, actions.flatten().long())
        self._rewards.index_copy_(0, slots, rewards.flatten())
        self._terminals.index_copy_(0, slots, terminals.flatten())
        self._lengths.index_copy_(0, slots, lengths)

        # The first rows of a restored replay come from the middle of games, without their history.
        is_transition = ((lengths > 0) & (lengths.clamp(max=self._stack) <= rows)).long()
        before = self._transitions_added + is_transition.cumsum(0) - is_transition
        places = torch.where(is_transition.bool(), before % self._slots, self._slots)
        self._slot_of_transition.index_copy_(0, places, slots)
        self._transitions_before_row.index_copy_(0, rows[:: self._envs] % self.window, before[:: self._envs])
        self._transitions_added += is_transition.sum()
        self._rows_added += len(screens)
        overwritten = self._transitions_before_row.gather(0, (self._rows_added % self.window)[None])[0]
        torch.clamp(self._transitions_added - overwritten, max=self.capacity, out=self.size)
        if self._priorities:
            # No more transitions leave than slots come, and the new ones are drawn soon.
            leaving = oldest + torch.arange(len(slots), device=self.device)
            left = torch.where(leaving < self._oldest(), leaving % self._slots, self._slots)
            kept = is_transition * (before >= self._oldest()) * self._highest_priority
            self._priorities.set(torch.cat([left, places]), torch.cat([torch.zeros_like(kept), kept]))

    def _oldest(self) -> Tensor:
        return self._transitions_added - self.size

    def draw(self, draws: Tensor) -> Batch:
        """A sample for each of the `draws` [B] int64, which are uniform below 2⁶³. It follows priorities."""
        if not self._priorities:
            return self.sample(draws)
        return self._gather(self._priorities.find((draws >> 23).double() / 2**40))

    def sample(self, draws: Tensor) -> Batch:
        """For each of the `draws` [B] int64, the sample that starts at transition `draw % size`."""
        return self._gather((self._oldest() + draws % self.size) % self._slots)

    def _gather(self, places: Tensor) -> Batch:
        first, steps = self._slot_of_transition[places][:, None], self._settings.return_steps
        length = self._lengths[first]
        slots = (first + self._ahead * self._envs) % self._slots
        rows_since = (self._rows_added * self._envs - 1 - first) % self._slots // self._envs
        same_game = (self._lengths[slots] == length + self._ahead) & (self._ahead <= rows_since)

        # For each step of the sample, the next n: they count until the game, or a life, has ended.
        rewards = self._rewards[slots].clamp(-1, 1) if self._settings.clip_rewards else self._rewards[slots]
        rewards, terminals, counted = (
            field.unfold(1, steps, 1) for field in (rewards, self._terminals[slots].long(), same_game)
        )
        counted = counted & (terminals.cumsum(2) == terminals)
        reaches = counted.sum(2)
        returns = (rewards * counted * self._powers[:-1]).sum(2)
        discounts = self._powers[reaches] * ((terminals * counted).sum(2) == 0)

        if self._recurrent:
            offsets = torch.where(self._shown < same_game.sum(1, keepdim=True), self._shown, -1 - length)
        elif steps == 1:
            offsets = self._shown
        else:
            offsets = torch.cat([self._behind.expand(len(first), -1), self._behind + reaches], 1)
        shown = torch.where(length + offsets >= 0, (first + offsets * self._envs) % self._slots, self._slots)
        screens = self._screens.index_select(0, shown.flatten()).view(torch.uint8)
        return Batch(
            screens.view(len(places), -1, *BLOCKED_SHAPE),
            self._actions[slots[:, : reaches.shape[1]]],
            returns,
            discounts,
            reaches,
            places,
            self._priorities.values[places] if self._priorities else returns.new_ones(len(places)),
        )

    def prioritise(self, places: Tensor, errors: Tensor) -> None:
        """Give drawn samples the priority of their errors. Call it before anything more is added."""
        if self._priorities:
            priorities = (errors.to(self.device) + _LEAST_ERROR) ** self._settings.priority_exponent
            priorities = priorities.nan_to_num(1, 1)  # the run then stops on its loss, not on an index
            self._priorities.set(places, priorities)
            self._highest_priority.clamp_(min=priorities.max())

    def state(self) -> dict[str, Tensor]:
        """What adding the same rows again does not bring back. Priorities are oldest first."""
        if not self._priorities:
            return {}
        values = self._priorities.values[self._newest(int(self.size))]
        return {"priorities": values, "highest_priority": self._highest_priority[None]}

    def load(self, state: dict[str, Tensor]) -> None:
        """Call after adding the rows."""
        if self._priorities:
            self._highest_priority.copy_(state["highest_priority"][0])
            count = min(int(self.size), len(state["priorities"]))
            values = state["priorities"][len(state["priorities"]) - count :].to(self.device)
            for places, part in zip(self._newest(count).split(2**14), values.split(2**14), strict=True):
                self._priorities.set(places, part)

    def _newest(self, count: int) -> Tensor:
        return (self._transitions_added + torch.arange(-count, 0, device=self.device)) % self._slots
