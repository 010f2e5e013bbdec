"""The same arithmetic as stock layers, arranged so that the libraries do it faster."""

import functools
import types
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dqn_tui.dqn.layers import Pixels
from dqn_tui.dqn.networks.nature import Nature
from dqn_tui.dqn.networks.recurrent import Recurrent
from dqn_tui.dqn.parts import Network


def speed_up(network: Network) -> Callable[[Tensor], Tensor]:
    """For a network whose weights are channels-last. Its modules and their parameters stay as they are.

    Gives the function that its stacks should go through.
    """
    for layer in network.modules():
        if type(layer) is nn.Conv2d and _can_fold(layer):
            _shadow(layer, _folded_convolution)
    if type(network) not in (Nature, Recurrent):
        return channels_last
    # In these, the pixels go straight to the first convolution, so they can be folded while they are bytes.
    _shadow(network.pixels, _pixels_in_blocks)
    _shadow(network.get_submodule("conv1"), _convolution_of_blocks).scale = network.pixels.scale
    return lambda stacks: stacks


def _shadow(module: Any, forward: Callable[..., Tensor]) -> Any:
    module.forward = types.MethodType(forward, module)
    return module


def _pixels_in_blocks(pixels: Pixels, stacks: Tensor) -> Tensor:
    """Not yet scaled: it is less work to scale the weights."""
    x = _blocks(stacks).to(pixels.dtype)
    if pixels.mean is None:
        return x
    mean = pixels.mean.to(torch.uint8, memory_format=torch.contiguous_format)  # it holds whole numbers
    return x.sub_(_blocks(mean).to(x.dtype))


def _convolution_of_blocks(layer: Any, x: Tensor) -> Tensor:
    return F.conv2d(x, _blocks(layer.weight * layer.scale), layer.bias)


def _blocks(x: Tensor) -> Tensor:
    """`pixel_unshuffle` by 4, channels-last."""
    if x.dtype is torch.uint8 and x.is_cpu and x.stride(3) == 1:
        blocks: Tensor = (_byte_blocks_operator if torch.compiler.is_compiling() else _byte_blocks)(x)
    else:
        blocks = _gather_blocks(x)
    return blocks.permute(0, 3, 1, 2)


def _gather_blocks(x: Tensor) -> Tensor:
    count, channels, height, _ = x.shape
    rows = x.reshape(count, channels, height // 4, 4, height // 4, -1)
    return rows.permute(0, 2, 4, 1, 3, 5).contiguous().flatten(3)


def _byte_blocks(x: Tensor) -> Tensor:
    """A CPU moves four bytes as fast as one, and by a table three times as fast as by strides."""
    words = x.view(torch.int32)
    order = _order_in_blocks(words.shape[1:])
    blocks = words.flatten(1).gather(1, order.flatten(1).expand(len(x), -1))
    return blocks.view(len(x), *order.shape[1:]).view(torch.uint8)


@functools.cache
def _order_in_blocks(shape: torch.Size) -> Tensor:
    return _gather_blocks(torch.arange(shape.numel()).view(1, *shape))


# The compiler calls an operator as it is. Its own code for this is several times slower.
_byte_blocks_operator = torch.library.custom_op("dqn_tui::byte_blocks", _byte_blocks, mutates_args=())
_byte_blocks_operator.register_fake(_gather_blocks)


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
    pixels: Tensor = words.view(torch.uint8).unflatten(2, (-1, 4))
    return pixels.permute(0, 3, 1, 2)
