"""The residual network of Espeholt et al. 2018, at twice the width, as Clark et al. 2025 have it."""

import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from dqn_tui.config.architecture import Architecture
from dqn_tui.dqn.parts import Network, setting


class ResidualBlock(nn.Module):
    def __init__(self, channels: int, normalised: bool) -> None:
        super().__init__()
        layers = [nn.Conv2d(channels, channels, kernel_size=3, padding=1) for _ in range(2)]
        self.conv1, self.conv2 = (spectral_norm(layer) if normalised else layer for layer in layers)

    def forward(self, x: Tensor) -> Tensor:
        residual: Tensor = self.conv2(F.relu(self.conv1(F.relu(x))))
        return x + residual


class Impala(Network):
    """It ends without a dense layer, in 64 × 6 × 6 features."""

    name = "impala"
    spectral_norm: bool = setting(True, "divide each residual convolution by its largest singular value")

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        self.stages = nn.Sequential(self._stage(self.stack, 32), self._stage(32, 64), self._stage(64, 64))
        self.pool = nn.MaxPool2d(kernel_size=3, stride=2, padding=1)  # an adaptive pool from 11 to 6 is this

    def _stage(self, inputs: int, channels: int) -> nn.Module:
        return nn.Sequential(
            nn.Conv2d(inputs, channels, kernel_size=3, padding=1),
            nn.MaxPool2d(kernel_size=3, stride=2, padding=1),
            ResidualBlock(channels, self.spectral_norm),
            ResidualBlock(channels, self.spectral_norm),
        )

    def forward(self, stacks: Tensor) -> Tensor:
        features: Tensor = self.pool(F.relu(self.stages(self.pixels(stacks))))
        return features.flatten(1)
