"""The linear model of the paper's ablation: the features are the pixels themselves."""

from torch import Tensor

from dqn_tui.dqn.parts import Network


class Linear(Network):
    name = "linear"

    def forward(self, stacks: Tensor) -> Tensor:
        pixels: Tensor = self.pixels(stacks)
        return pixels.flatten(1)
