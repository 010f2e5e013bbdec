"""The head of Mnih et al. 2015: one Q-value for each action."""

import torch.nn.functional as F
from torch import Tensor

from dqn_tui.config.architecture import Architecture
from dqn_tui.dqn.parts import Head, chosen, setting


class Scalar(Head):
    name = "scalar"
    td_error_clip: float = setting(1.0, "bound on the TD error (Huber's delta)", 1e-6, 1e12)

    def __init__(self, architecture: Architecture, features: int) -> None:
        super().__init__(architecture, features)
        self.output = self.output_layer(1)

    def forward(self, features: Tensor) -> Tensor:
        outputs: Tensor = self.output(features)
        return outputs

    def loss(self, outputs: Tensor, actions: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The Huber loss, whose gradient is the TD error `y − Q(s, a)`, clipped."""
        q, y = chosen(outputs, actions).squeeze(1), targets.squeeze(1)
        return F.huber_loss(q, y, reduction="none", delta=self.td_error_clip), y - q
