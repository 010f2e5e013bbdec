"""The optimisers' steps where no compiler fuses them, and each operation would be a pass over memory."""

import types

import torch
from torch import Tensor
from torch.optim.adam import adam

from dqn_tui.dqn.optimiser import Adam, Optimiser, Tensors

_PIECE = 2**17  # numbers; five such pieces fit in the caches of two cores


def speed_up(optimiser: Optimiser) -> None:
    vars(optimiser)["descend"] = types.MethodType(_descend, optimiser)


def _descend(
    self: Optimiser, weights: Tensors, gradients: Tensors, means: Tensors, squares: Tensors, rate: Tensor
) -> None:
    if not torch.compiler.is_compiling():
        if isinstance(self, Adam):
            _fused_adam(self, weights, gradients, means, squares, rate)
            return
        if rate.is_cpu:
            weights, gradients, means, squares = map(_pieces, (weights, gradients, means, squares))
    type(self).descend(self, weights, gradients, means, squares, rate)


def _pieces(tensors: Tensors) -> Tensors:
    return [piece for x in tensors for piece in (x.chunk(1 + x.numel() // _PIECE) if x.ndim else [x])]


def _fused_adam(
    self: Adam, weights: Tensors, gradients: Tensors, means: Tensors, squares: Tensors, rate: Tensor
) -> None:
    gradients = [  # PyTorch's kernel reads all four in memory order
        gradient if gradient.stride() == weight.stride() else torch.empty_like(weight).copy_(gradient)
        for weight, gradient in zip(weights, gradients, strict=True)
    ]
    steps_before = list((self.step_count - 1.0).repeat(len(weights)))
    adam(
        *(weights, gradients, means, squares, [], steps_before),
        fused=True,
        lr=rate,
        beta1=self.betas[0],
        beta2=self.betas[1],
        eps=self.settings.adam_epsilon,
        weight_decay=0,
        amsgrad=False,
        maximize=False,
    )
