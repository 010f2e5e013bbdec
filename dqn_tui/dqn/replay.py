"""The replay: each screen once, as bytes, sampled with fixed shapes and no host synchronisation."""

import math
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dqn_tui.atari.protocol import SCREEN_SIZE
from dqn_tui.config import footprint
from dqn_tui.config.settings import Settings
from dqn_tui.dqn.priorities import Priorities, importance_weights

_LEAST_ERROR = 1e-6  # so that every transition can be drawn again


class Row(NamedTuple):
    """The newest screen of each of N games, and what led to it."""

    screens: NDArray[np.uint8]  # [N, 84, 84]
    actions: NDArray[np.int64]  # [N], as are the rest
    rewards: NDArray[np.float32]  # the game's own
    terminals: NDArray[np.bool_]
    lengths: NDArray[np.int32]  # steps of the game so far; 0 for its first screen, which is no transition


class Batch(NamedTuple):
    """A minibatch of B samples. The replay gives U of them at once, with a leading axis on every field.

    A sample is one transition, so M = B. For a recurrent network it is a sequence of T, so M = B × T, the
    states are [B, T, 1, 84, 84], and `next_states` is the same sequence made n steps longer.
    """

    states: Tensor  # [B, stack, 84, 84] uint8
    next_states: Tensor  # n steps later, or where the game or the life ended
    next_rows: Tensor  # [M] int64: in sequences, where each step's next state is among all of their steps
    actions: Tensor  # [M] int64
    returns: Tensor  # [M] float32: the discounted rewards on the way to the next state
    discounts: Tensor  # [M] float32: of the next state's value; 0 if terminal
    weights: Tensor  # [M] float32: of each loss in the mean; 0 where a sequence has left its game
    indices: Tensor  # [B] int64, for `Replay.prioritise`


def rows_needed(capacity: int, envs: int, stack: int) -> int:
    """How many of the latest rows a replay keeps."""
    return math.ceil(capacity * footprint.SPARE / envs) + 1 + stack


class Replay:
    """A ring of rows, with one slot in each row for each game.

    A slot holds a screen and what led to it: the action, the reward to learn from, whether that was
    terminal, and the length of the game so far. The transition of a slot reads the rows around it, and
    only as far as its game goes, so it can never join two games.
    """

    def __init__(
        self, settings: Settings, capacity: int, device: torch.device, sequence_steps: int = 0
    ) -> None:
        envs, stack, return_steps = settings.envs, settings.frame_stack, settings.return_steps
        self._settings, self._envs, self._stack, self._sequence_steps = settings, envs, stack, sequence_steps
        self.capacity, self.device = capacity, device
        rows = rows_needed(capacity, envs, stack)
        self.window = rows - stack  # rows whose history is still in the ring
        self._slots = slots = rows * envs

        def zeros(*shape: int, dtype: torch.dtype = torch.int64) -> Tensor:
            return torch.zeros(shape, dtype=dtype, device=device)

        # One more slot stays black, for the screens from before a game began. Screens are int64 words
        # because indexing costs by the element. NumPy takes host memory lazily, and in huge pages.
        shape = (slots + 1, SCREEN_SIZE**2 // 8)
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
        later = return_steps + max(0, sequence_steps - 1)
        self._later = torch.arange(later, device=device)
        self._earlier = torch.arange(-stack, 0, device=device)
        self._span = torch.arange(-stack, later, device=device)
        self._powers = settings.discount ** torch.arange(return_steps + 1, device=device)

    def add(
        self, screens: Tensor, actions: Tensor, rewards: Tensor, terminals: Tensor, lengths: Tensor
    ) -> None:
        """Append up to `window` rows: screens [R, envs, 84, 84] uint8, and the rest [R, envs]."""
        positions = self._rows_added * self._envs + torch.arange(lengths.numel(), device=self.device)
        slots, rows = positions % self._slots, positions // self._envs
        lengths, oldest = lengths.flatten(), self._oldest()
        self._screens.index_copy_(0, slots, screens.reshape(len(slots), -1).view(torch.int64))
        self._actions.index_copy_(0, slots, actions.flatten().long())
        self._rewards.index_copy_(0, slots, rewards.flatten())
        self._terminals.index_copy_(0, slots, terminals.flatten())
        self._lengths.index_copy_(0, slots, lengths)

        # The first rows of a restored replay come from the middle of games, without their history.
        is_transition = ((lengths > 0) & (lengths.clamp(max=self._stack) <= rows)).long()
        before = self._transitions_added + is_transition.cumsum(0) - is_transition
        indices = torch.where(is_transition.bool(), before % self._slots, self._slots)
        self._slot_of_transition.index_copy_(0, indices, slots)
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
            self._priorities.set(torch.cat([left, indices]), torch.cat([torch.zeros_like(kept), kept]))

    def _oldest(self) -> Tensor:
        return self._transitions_added - self.size

    def sample(self, draws: Tensor, progress: Tensor) -> Batch:
        """U minibatches, with a sample for each of the `draws` [U, B] int64, which are uniform below 2⁶³.

        A prioritised replay corrects for its bias more fully as the run's `progress` [] goes from 0 to 1.
        """
        if not self._priorities:
            return self.at(draws)
        indices = self._priorities.find((draws.flatten() >> 23).double() / 2**40).clamp(max=self._slots)
        batches = self._gather(indices.view_as(draws))
        start, end = self._settings.importance_start, self._settings.importance_end
        exponent = start + (end - start) * progress
        weights = importance_weights(self._priorities.values[batches.indices], exponent)
        batches.weights.view(*draws.shape, -1).mul_(weights[:, :, None])
        return batches

    def at(self, positions: Tensor) -> Batch:
        """The samples that start at these transitions [U, B], counted from the oldest, modulo the size."""
        return self._gather((self._oldest() + positions % self.size.clamp(min=1)) % self._slots)

    def _gather(self, indices: Tensor) -> Batch:
        first, n = self._slot_of_transition[indices.flatten()][:, None], self._settings.return_steps
        length = self._lengths[first]
        slots, same_game = self._following(first, self._later)

        # For each step of the sample, the next n: they count until the game, or a life, has ended.
        rewards, terminals, counted = (
            field.unfold(1, n, 1)
            for field in (self._rewards[slots], self._terminals[slots].long(), same_game)
        )
        counted = counted & (terminals.cumsum(2) == terminals)
        steps_to_next = counted.sum(2)
        returns = (rewards * counted * self._powers[:-1]).sum(2)
        discounts = self._powers[steps_to_next] * ((terminals * counted).sum(2) == 0)
        inside = (steps_to_next > 0).float()
        weights = inside / inside.mean(1, keepdim=True)

        # Each screen is fetched once, even where the state and the next state overlap.
        if self._sequence_steps:
            offsets = torch.where(self._span < same_game.sum(1, keepdim=True), self._span, -1 - length)
        elif n == 1:
            offsets = self._span
        else:
            offsets = torch.cat([self._earlier.expand(len(first), -1), self._earlier + steps_to_next], 1)
        shown = torch.where(length + offsets >= 0, (first + offsets * self._envs) % self._slots, self._slots)
        screens = self._screens.index_select(0, shown.flatten()).view(torch.uint8)
        screens = screens.view(*indices.shape, -1, SCREEN_SIZE, SCREEN_SIZE)

        updates, samples, length_of_each = screens.shape[:3]
        next_rows = steps_to_next
        if self._sequence_steps:
            states, next_states = screens[:, :, : self._sequence_steps, None], screens[:, :, :, None]
            rows = torch.arange(samples * length_of_each, device=self.device).view(samples, -1)
            next_rows = rows[:, : self._sequence_steps].repeat(updates, 1) + steps_to_next
        else:
            states, next_states = screens[:, :, : self._stack], screens[:, :, -self._stack :]
        steps = (next_rows, self._actions[slots[:, : returns.shape[1]]], returns, discounts, weights)
        next_rows, actions, returns, discounts, weights = (field.reshape(updates, -1) for field in steps)
        return Batch(states, next_states, next_rows, actions, returns, discounts, weights, indices)

    def _following(self, first: Tensor, later: Tensor) -> tuple[Tensor, Tensor]:
        """The slots [B, L] that come `later` [L] rows after `first` [B, 1], and which are of its game."""
        slots = (first + later * self._envs) % self._slots
        rows_since = (self._rows_added * self._envs - 1 - first) % self._slots // self._envs
        return slots, (self._lengths[slots] == self._lengths[first] + later) & (later <= rows_since)

    def received_returns(self, indices: Tensor, horizon: int) -> Tensor:
        """The discounted rewards [B] that really followed these samples, to a terminal or the horizon."""
        later = torch.arange(horizon, device=self.device)
        slots, same_game = self._following(self._slot_of_transition[indices][:, None], later)
        terminals = self._terminals[slots].long()
        counted = same_game & (terminals.cumsum(1) == terminals)
        returns: Tensor = (self._rewards[slots] * counted * self._settings.discount**later).sum(1)
        return returns

    def largest_reward(self) -> Tensor:
        return self._rewards.abs().max()

    def prioritise(self, batches: Batch, errors: Tensor) -> None:
        """Give samples the priority of their errors [U, M]. Call it before anything more is added."""
        if self._priorities:
            indices = batches.indices.flatten()
            inside = (batches.weights > 0).view(len(indices), -1)
            sizes = (errors.to(self.device).abs().view_as(inside) * inside).sum(1) / inside.sum(1)
            priorities = (sizes + _LEAST_ERROR) ** self._settings.priority_exponent
            priorities = priorities.nan_to_num(1, 1)  # the run then stops on its loss, not on an index
            self._priorities.set(indices, priorities)
            self._highest_priority.clamp_(min=priorities.max())

    def bookkeeping(self) -> dict[str, Tensor]:
        """Every tensor but the screens."""
        fields = vars(self) | (vars(self._priorities) if self._priorities else {})
        return {name: x for name, x in fields.items() if isinstance(x, Tensor) and x is not self._screens}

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
            for indices, part in zip(self._newest(count).split(2**14), values.split(2**14), strict=True):
                self._priorities.set(indices, part)

    def _newest(self, count: int) -> Tensor:
        return (self._transitions_added + torch.arange(-count, 0, device=self.device)) % self._slots
