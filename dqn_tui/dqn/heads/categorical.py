"""The head of Bellemare et al. 2017: for each action, the logits of a distribution over fixed returns."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dqn_tui.config.architecture import Architecture
from dqn_tui.dqn.parts import Head, chosen, setting


class Categorical(Head):
    name = "categorical"
    atoms: int = setting(51, "points in the categorical head's distribution", 2, 255)
    value_limit: float = setting(10.0, "the atoms run from minus this to plus this", 1e-3, 1e9)

    def __init__(self, architecture: Architecture, features: int) -> None:
        super().__init__(architecture, features)
        self.output = self.output_layer(self.atoms)
        support = torch.linspace(-self.value_limit, self.value_limit, self.atoms)
        self.support = nn.Buffer(support, persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.output(features)
        return logits

    def q_values(self, outputs: Tensor) -> Tensor:
        return (outputs.softmax(2) * self.support).sum(2)

    def spreads(self, outputs: Tensor) -> Tensor:
        deviations = self.support - self.q_values(outputs)[:, :, None]
        return (outputs.softmax(2) * deviations.square()).sum(2).sqrt()

    def target(
        self, returns: Tensor, discounts: Tensor, next_outputs: Tensor, next_actions: Tensor
    ) -> Tensor:
        """The next state's distribution, moved by the reward and put back on the support: [M, atoms].

        Each moved atom is shared between its two neighbours, by nearness.
        """
        limit, spacing = self.value_limit, 2 * self.value_limit / (self.atoms - 1)
        moved = (returns[:, None] + discounts[:, None] * self.support).clamp(-limit, limit)
        shares = (1 - (moved[:, :, None] - self.support).abs() / spacing).clamp(min=0)
        return (chosen(next_outputs, next_actions).softmax(1)[:, :, None] * shares).sum(1)

    def loss(self, outputs: Tensor, actions: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """KL(target ‖ prediction), which is also the priority."""
        divergence = F.kl_div(chosen(outputs, actions).log_softmax(1), targets, reduction="none").sum(1)
        return divergence, divergence
