"""Drawing in proportion to priority (Schaul et al. 2016), with fixed shapes and no host synchronisation."""

import math

import torch
from torch import Tensor

_WIDTH = 256


class Priorities:
    """A sum tree of two levels. Sums are always taken afresh, so no rounding builds up."""

    def __init__(self, count: int, device: torch.device) -> None:
        self._sums = torch.zeros(math.ceil(count / _WIDTH), dtype=torch.float64, device=device)
        self.values = torch.zeros(len(self._sums) * _WIDTH, device=device)

    def set(self, indices: Tensor, values: Tensor) -> None:
        """An index that is given twice takes the larger value."""
        self.values.scatter_reduce_(0, indices, values, "amax", include_self=False)
        groups = indices // _WIDTH
        self._sums.index_copy_(
            0, groups, self.values.view(-1, _WIDTH).index_select(0, groups).sum(1).double()
        )

    def find(self, fractions: Tensor) -> Tensor:
        """The index at each of `fractions` [B] of the way through the total. They are float64, in [0, 1)."""
        ends = self._sums.cumsum(0)
        goals = fractions * ends[-1]
        groups = torch.searchsorted(ends, goals, right=True).clamp(max=len(ends) - 1)
        sums = self._sums[groups]
        inner_ends = self.values.view(-1, _WIDTH).index_select(0, groups).cumsum(1, dtype=torch.float64)
        # As a share of the group's own total, so that rounding can never land on an empty slot.
        shares = (1 - (ends[groups] - goals) / sums).clamp(0, 1 - 2**-40)
        inner = torch.searchsorted(inner_ends, shares[:, None] * inner_ends[:, -1:], right=True)
        return groups * _WIDTH + inner.squeeze(1)


def importance_weights(priorities: Tensor, exponent: Tensor) -> Tensor:
    """`(N · P)^−β` over the largest of its minibatch. [U, B] and [] give [U, B]."""
    return (priorities.amin(1, keepdim=True) / priorities) ** exponent
