"""The same arithmetic as stock layers, arranged so that the libraries do it faster."""

import types

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def speed_up(network: nn.Module) -> None:
    """For a network whose weights are channels-last. Its modules and their parameters stay as they are."""
    for layer in network.modules():
        if type(layer) is nn.Conv2d and _can_fold(layer):
            layer.forward = types.MethodType(_folded_convolution, layer)  # type: ignore[method-assign]


def _can_fold(layer: nn.Conv2d) -> bool:
    plain = (layer.padding, layer.dilation, layer.groups) == ((0, 0), (1, 1), 1)
    return plain and layer.stride[1] > 1 and layer.kernel_size[1] % layer.stride[1] == 0


def _folded_convolution(layer: nn.Conv2d, x: Tensor) -> Tensor:
    """In channels-last memory, `stride` pixels of a row are also one pixel of that many times the channels.

    Seen so, which takes no copy, the convolution has more channels and no stride along the row.
    """
    rows, columns = layer.stride
    if x.ndim != 4 or x.shape[3] % columns:
        return F.conv2d(x, layer.weight, layer.bias, layer.stride)
    return F.conv2d(_fold(x, columns), _fold(layer.weight, columns), layer.bias, (rows, 1))


def _fold(x: Tensor, pixels: int) -> Tensor:
    count, channels, height, width = x.shape
    return (
        x.permute(0, 2, 3, 1).reshape(count, height, width // pixels, pixels * channels).permute(0, 3, 1, 2)
    )


def channels_last(stacks: Tensor) -> Tensor:
    """A CPU moves single bytes slowly, so a stack of four is put together as a 32-bit word a pixel."""
    if stacks.ndim != 4 or stacks.shape[1] != 4 or stacks.dtype is not torch.uint8 or not stacks.is_cpu:
        return stacks
    words = stacks[:, 0].int()
    for screen in (1, 2, 3):
        words.add_(stacks[:, screen].int(), alpha=256**screen)
    return words.view(torch.uint8).unflatten(2, (-1, 4)).permute(0, 3, 1, 2)
