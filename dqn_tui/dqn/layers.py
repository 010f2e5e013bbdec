"""The few layers that PyTorch does not have."""

import contextlib
import math
from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dqn_tui.atari.protocol import SCREEN_SIZE

_CENTRED_GAIN = 4  # what is left of a screen without its background is faint


class Pixels(nn.Module):
    """Bytes to the network's input: divided by 255, and if `centred`, less the warm-up's mean screen."""

    def __init__(self, stack: int, centred: bool) -> None:
        super().__init__()
        self.dtype, self.scale = torch.float32, _CENTRED_GAIN / 255 if centred else 1 / 255
        self.mean = nn.Buffer(torch.zeros(1, stack, SCREEN_SIZE, SCREEN_SIZE)) if centred else None

    def centre_on(self, screens: Tensor) -> None:
        """In whole numbers, which bfloat16 holds exactly."""
        if self.mean is not None:
            self.mean.copy_(screens.float().mean(0).round())

    def forward(self, stacks: Tensor) -> Tensor:
        x = stacks.to(self.dtype)
        return (x if self.mean is None else x - self.mean.to(self.dtype)) * self.scale


class PerAction(nn.Module):
    """A linear layer from [M, features] to [M, actions, size]."""

    def __init__(self, features: int, actions: int, size: int) -> None:
        super().__init__()
        self.linear, self.size = nn.Linear(features, actions * size), size

    def forward(self, features: Tensor) -> Tensor:
        outputs: Tensor = self.linear(features)
        return outputs.reshape(len(features), -1, self.size)


class Dueling(nn.Module):
    """`V(s) + A(s, a) − mean A(s, ·)` (Wang et al. 2016), from [M, features] to [M, actions, size].

    Unless the stream is `shared`, the value reads the first half of the features and the advantages the rest.
    """

    def __init__(self, features: int, actions: int, size: int, shared: bool) -> None:
        super().__init__()
        self.width, self.size = features if shared else features // 2, size
        self.value, self.advantage = nn.Linear(self.width, size), nn.Linear(self.width, actions * size)

    def forward(self, features: Tensor) -> Tensor:
        value: Tensor = self.value(features[:, : self.width])[:, None]
        advantages: Tensor = self.advantage(features[:, -self.width :]).reshape(len(features), -1, self.size)
        return value + advantages - advantages.mean(1, keepdim=True)


class NoisyLinear(nn.Module):
    """A linear layer with learned, factorised noise, which is new in each pass (Fortunato et al. 2018)."""

    def __init__(self, linear: nn.Linear, scale: float) -> None:
        super().__init__()
        self.weight, self.bias, self.noisy = linear.weight, linear.bias, True
        self.in_features, self.out_features = linear.in_features, linear.out_features
        self.initial_sigma = scale / math.sqrt(self.in_features)
        self.weight_sigma = nn.Parameter(torch.full_like(linear.weight, self.initial_sigma))
        self.bias_sigma = nn.Parameter(torch.full((self.out_features,), self.initial_sigma))

    @torch.no_grad()
    def reset_parameters(self) -> None:
        nn.Linear.reset_parameters(self)  # type: ignore[arg-type]
        self.weight_sigma.fill_(self.initial_sigma)
        self.bias_sigma.fill_(self.initial_sigma)

    def draw_noise(self) -> Tensor:
        """For the inputs and then the outputs."""
        normal = torch.randn(self.in_features + self.out_features, device=self.weight.device)
        return normal.sign() * normal.abs().sqrt()

    def forward(self, x: Tensor) -> Tensor:
        mean = F.linear(x, self.weight, self.bias)
        if not self.noisy:
            return mean
        # The same as adding `sigma * outer(after, before)` to the weights, without making that matrix.
        before, after = torch.split(self.draw_noise().to(mean.dtype), [self.in_features, self.out_features])
        return mean + F.linear(x * before, self.weight_sigma, self.bias_sigma) * after


def add_noise(module: nn.Module, scale: float) -> None:
    """Make every linear layer in `module` a noisy one."""
    for name, child in module.named_children():
        if type(child) is nn.Linear:
            setattr(module, name, NoisyLinear(child, scale))
        else:
            add_noise(child, scale)


@contextlib.contextmanager
def without_noise(module: nn.Module) -> Iterator[None]:
    """Noisy layers use their mean weights."""
    layers = [layer for layer in module.modules() if isinstance(layer, NoisyLinear) and layer.noisy]
    for layer in layers:
        layer.noisy = False
    try:
        yield
    finally:
        for layer in layers:
            layer.noisy = True


def chosen(outputs: Tensor, actions: Tensor) -> Tensor:
    """Each row's outputs for its own action. [M, actions, size] and [M] give [M, size]."""
    return outputs.gather(1, actions.view(-1, 1, 1).expand(-1, 1, outputs.shape[2])).squeeze(1)
