"""The implicit quantile head of Dabney et al. 2018: each action's return, at fractions τ drawn at random."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dqn_tui.config.architecture import Architecture
from dqn_tui.dqn.layers import Dueling, PerAction, chosen
from dqn_tui.dqn.parts import Head, setting

COSINES, UNITS = 64, 512


class CosineEmbedding(nn.Linear):
    """`relu(Σᵢ cos(π i τ) wᵢ + b)`. As it is no plain `nn.Linear`, it never gets noise."""

    def forward(self, fractions: Tensor) -> Tensor:
        multiples = torch.arange(COSINES, device=fractions.device)
        return F.relu(super().forward(torch.cos(math.pi * multiples * fractions[..., None])))


class Hidden(nn.Module):
    def __init__(self, features: int, units: int) -> None:
        super().__init__()
        self.embedding, self.dense = CosineEmbedding(COSINES, features), nn.Linear(features, units)

    def forward(self, features: Tensor, fractions: Tensor) -> Tensor:
        """[M, features] and [M, K] give [M × K, units]."""
        return F.relu(self.dense((features[:, None] * self.embedding(fractions)).flatten(0, 1)))


class Iqn(Head):
    """An action's outputs are its K quantiles, and then the K fractions that they were taken at."""

    name = "iqn"
    fractions: int = setting(8, "values of τ that the iqn head draws in each pass", 1, 256)

    def __init__(self, architecture: Architecture, features: int) -> None:
        super().__init__(architecture, features)
        self.hidden = Hidden(features, 2 * UNITS if architecture.dueling else UNITS)
        self.output = (
            Dueling(2 * UNITS, self.actions, 1, shared=False)
            if architecture.dueling
            else PerAction(UNITS, self.actions, 1)
        )

    def hidden_layers(self) -> list[nn.Module]:
        return [self.hidden]

    def forward(self, features: Tensor) -> Tensor:
        fractions = torch.rand(len(features), self.fractions, device=features.device)
        quantiles = self.output(self.hidden(features, fractions).float()).view(*fractions.shape, -1).mT
        return torch.cat([quantiles, fractions[:, None].expand_as(quantiles)], 2)

    def q_values(self, outputs: Tensor) -> Tensor:
        return outputs[:, :, : self.fractions].mean(2)

    def spreads(self, outputs: Tensor) -> Tensor | None:
        """Estimated from this pass's quantiles, which are samples of the return."""
        return outputs[:, :, : self.fractions].std(2) if self.fractions > 1 else None

    def target(
        self, returns: Tensor, discounts: Tensor, next_outputs: Tensor, next_actions: Tensor
    ) -> Tensor:
        return super().target(returns, discounts, next_outputs[:, :, : self.fractions], next_actions)

    def loss(self, outputs: Tensor, actions: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The quantile Huber loss with κ = 1, summed over the online τ and averaged over the target's.

        The error is that of the absolute differences, summed and averaged likewise.
        """
        quantiles, fractions = chosen(outputs, actions)[:, :, None].chunk(2, 1)
        errors = targets[:, None] - quantiles  # [M, online τ, target τ]
        huber = F.huber_loss(errors, torch.zeros_like(errors), reduction="none")
        losses = (fractions.detach() - (errors < 0).float()).abs() * huber
        return losses.sum(1).mean(1), errors.abs().sum(1).mean(1)
