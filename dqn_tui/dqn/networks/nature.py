"""The convolutional network of Mnih et al. 2015."""

import torch.nn.functional as F
from torch import Tensor, nn

from dqn_tui.config.architecture import Architecture
from dqn_tui.dqn.parts import Network, setting

CONVOLVED, UNITS = 64 * 7 * 7, 512


class Convolutional(Network):
    """The paper's three convolutions, which the recurrent network has too."""

    layer_norm: bool = setting(False, "normalise the hidden units")

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        self.conv1 = nn.Conv2d(self.stack, 32, kernel_size=8, stride=4)
        self.conv2 = nn.Conv2d(32, 64, kernel_size=4, stride=2)
        self.conv3 = nn.Conv2d(64, 64, kernel_size=3, stride=1)
        self.normalised = self.layer_norm

    def convolve(self, stacks: Tensor) -> Tensor:
        """[M, stack, 84, 84] uint8 to [M, 3136]."""
        x: Tensor = self.pixels(stacks)
        x = F.relu(self.conv1(x))
        x = F.relu(self.conv2(x))
        x = F.relu(self.conv3(x))
        return x.flatten(1)


class Nature(Convolutional):
    """Under `--dueling`, the value and the advantages each get 512 units, unless they share a stream."""

    name = "nature"

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        self.streams = 2 if architecture.dueling and not architecture.shared_stream else 1
        self.dense = nn.Linear(CONVOLVED, self.streams * UNITS)
        self.norm = nn.LayerNorm(self.streams * UNITS) if self.layer_norm else nn.Identity()

    def forward(self, stacks: Tensor) -> Tensor:
        return F.relu(self.norm(self.dense(self.convolve(stacks)).float()))
