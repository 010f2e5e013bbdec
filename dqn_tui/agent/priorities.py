"""Drawing in proportion to priority (Schaul et al. 2016), with fixed shapes and no host synchronisation."""

import math

import torch
from torch import Tensor

_WIDTH = 256


class Priorities:
    """A sum tree of two levels. Sums are always taken afresh, so no rounding builds up."""

    def __init__(self, count: int, device: torch.device) -> None:
        self._groups = torch.zeros(math.ceil(count / _WIDTH), _WIDTH, device=device)
        self._sums = torch.zeros(len(self._groups), dtype=torch.float64, device=device)
        self.values = self._groups.view(-1)

    def set(self, indexes: Tensor, values: Tensor) -> None:
        """An index that is given twice takes the larger value."""
        self.values.scatter_reduce_(0, indexes, values, "amax", include_self=False)
        groups = indexes // _WIDTH
        self._sums.index_copy_(0, groups, self._groups.index_select(0, groups).sum(1).double())

    def find(self, fractions: Tensor) -> Tensor:
        """The index at each of `fractions` [B] of the way through the total. They are float64, in [0, 1)."""
        ends = self._sums.cumsum(0)
        goals = fractions * ends[-1]
        groups = torch.searchsorted(ends, goals, right=True)
        sums = self._sums[groups]
        inner_ends = self._groups.index_select(0, groups).cumsum(1, dtype=torch.float64)
        # As a share of the group's own total, so that rounding can never land on an empty place.
        shares = (1 - (ends[groups] - goals) / sums).clamp(0, 1 - 2**-40)
        inner = torch.searchsorted(inner_ends, shares[:, None] * inner_ends[:, -1:], right=True)
        return groups * _WIDTH + inner.squeeze(1)
