"""The same arithmetic as stock layers, arranged so that the libraries do it faster."""

import types

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dqn_tui.dqn.optimiser import RMSProp, Tensors

_PIECE = 2**17  # numbers; five such pieces fit in the caches of two cores


def speed_up(network: nn.Module) -> None:
    """For a network whose weights are channels-last. Its modules and their parameters stay as they are."""
    for layer in network.modules():
        if type(layer) is nn.Conv2d and _can_fold(layer):
            layer.forward = types.MethodType(_folded_convolution, layer)  # type: ignore[method-assign]


def _can_fold(layer: nn.Conv2d) -> bool:
    plain, stride = (layer.padding, layer.dilation, layer.groups) == ((0, 0), (1, 1), 1), layer.stride[0]
    return plain and layer.stride[1] == stride > 1 and all(size % stride == 0 for size in layer.kernel_size)


def _folded_convolution(layer: nn.Conv2d, x: Tensor) -> Tensor:
    """With each block of stride × stride pixels as one pixel of more channels, there is no stride."""
    side = layer.stride[0]
    if x.ndim != 4 or x.shape[2] % side or x.shape[3] % side:
        return F.conv2d(x, layer.weight, layer.bias, layer.stride)
    return F.conv2d(_fold(x, side), _fold(layer.weight, side), layer.bias)


def _fold(x: Tensor, side: int) -> Tensor:
    """In channels-last memory, a row of a block is one run of numbers."""
    count, channels, height, width = x.shape
    runs = x.permute(0, 2, 3, 1).reshape(count, height // side, side, width // side, side * channels)
    return runs.transpose(2, 3).flatten(3).permute(0, 3, 1, 2)


def channels_last(stacks: Tensor) -> Tensor:
    """A CPU moves single bytes slowly, so a stack of four is put together as a 32-bit word a pixel."""
    if stacks.ndim != 4 or stacks.shape[1] != 4 or stacks.dtype is not torch.uint8 or not stacks.is_cpu:
        return stacks
    words = stacks[:, 0].int()
    for screen in (1, 2, 3):
        words.add_(stacks[:, screen].int(), alpha=256**screen)
    return words.view(torch.uint8).unflatten(2, (-1, 4)).permute(0, 3, 1, 2)


def descend_in_pieces(
    optimiser: RMSProp, weights: Tensors, gradients: Tensors, means: Tensors, squares: Tensors, rate: Tensor
) -> None:
    """Without a compiler, each operation is a pass over memory, unless what it works on is in the cache."""
    groups = [weights, gradients, means, squares]
    if not torch.compiler.is_compiling():
        counts = [1 + weight.numel() // _PIECE for weight in weights]
        groups = [
            [piece for x, n in zip(group, counts, strict=True) for piece in (x.chunk(n) if n > 1 else [x])]
            for group in groups
        ]
    RMSProp.descend(optimiser, groups[0], groups[1], groups[2], groups[3], rate)
