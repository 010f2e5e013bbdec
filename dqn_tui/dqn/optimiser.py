"""The centred RMSProp of Mnih et al. 2015, and Adam.

The classes of `torch.optim` do not compile into one graph with the loss before them, so these modules hold
the state. And its RMSprop adds epsilon outside the root, so it cannot be the paper's.
"""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from dqn_tui.config.settings import Settings

type Tensors = list[Tensor]


class Optimiser(nn.Module):
    """Keeps running means of each parameter's gradient and of its square, as buffers, and no weights."""

    def __init__(self, parameters: Mapping[str, Tensor], settings: Settings) -> None:
        super().__init__()
        self.settings, self.mean, self.mean_square = settings, nn.Module(), nn.Module()
        for name, parameter in parameters.items():
            self.mean.register_buffer(_key(name), torch.zeros_like(parameter.detach()))
            self.mean_square.register_buffer(_key(name), torch.zeros_like(parameter.detach()))
        self.step_count = nn.Buffer(torch.zeros((), dtype=torch.int64))
        # The run's updates from before these means began, as in a fork. The rate's schedule counts them too.
        self.earlier_updates = nn.Buffer(torch.zeros((), dtype=torch.int64), persistent=False)
        # A tensor, so that one compiled update serves every rate.
        self.learning_rate = nn.Buffer(torch.tensor(float(settings.learning_rate)), persistent=False)

    @torch.no_grad()
    def step(self, parameters: Mapping[str, Tensor], gradients: Sequence[Tensor]) -> None:
        settings = self.settings
        self.step_count.add_(1)
        rate: Tensor = self.learning_rate
        if settings.rate_halving_steps:  # like 1/√steps, so it never stops learning
            steps = (self.earlier_updates + self.step_count) * settings.update_period_steps
            rate = rate * (1 + 3 * steps / settings.rate_halving_steps).rsqrt()
        if settings.max_gradient_norm:
            norm = nn.utils.get_total_norm(gradients, foreach=False)
            scale = (settings.max_gradient_norm / norm).clamp(max=1)
            gradients = [gradient * scale for gradient in gradients]
        means = [getattr(self.mean, _key(name)) for name in parameters]
        mean_squares = [getattr(self.mean_square, _key(name)) for name in parameters]
        self.descend(list(parameters.values()), list(gradients), means, mean_squares, rate)

    def descend(
        self, weights: Tensors, gradients: Tensors, means: Tensors, squares: Tensors, rate: Tensor
    ) -> None:
        raise NotImplementedError


def _key(name: str) -> str:
    """A buffer's name cannot have a dot."""
    return name.replace(".", "/")


class RMSProp(Optimiser):
    """With d the gradient:  g ← ρ g + (1 − ρ) d,  n ← ρ n + (1 − ρ) d²,  w ← w − rate · d / √(n − g² + ε)."""

    def descend(
        self, weights: Tensors, gradients: Tensors, means: Tensors, squares: Tensors, rate: Tensor
    ) -> None:
        decay, epsilon = self.settings.rmsprop_decay, self.settings.rmsprop_epsilon
        for w, d, g, n in zip(weights, gradients, means, squares, strict=True):
            g.lerp_(d, 1 - decay)
            n.mul_(decay).addcmul_(d, d, value=1 - decay)
            variance = n.addcmul(g, g, value=-1).clamp_(min=0)  # rounding can take it below zero
            w.addcmul_(d, variance.add_(epsilon).rsqrt_().mul_(-rate))


class Adam(Optimiser):
    """Kingma and Ba 2015:  w ← w − rate · m̂ / (√v̂ + ε),  with the two means corrected for starting at 0."""

    betas = (0.9, 0.999)

    def descend(
        self, weights: Tensors, gradients: Tensors, means: Tensors, squares: Tensors, rate: Tensor
    ) -> None:
        first, second = (-(self.step_count * math.log(beta)).expm1() for beta in self.betas)  # 1 − βᵗ
        step_size, root_scale = torch.stack([rate / first, second.rsqrt()])  # so they are worked out once
        for w, d, m, v in zip(weights, gradients, means, squares, strict=True):
            m.lerp_(d, 1 - self.betas[0])
            v.lerp_(d * d, 1 - self.betas[1])
            w.sub_(step_size * m / (v.sqrt() * root_scale + self.settings.adam_epsilon))
