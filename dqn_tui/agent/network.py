"""The Q-network of Mnih et al. 2015.

Parameters have their textbook shapes. Only their order in memory is tuned: it is channels-last.
"""

import math
from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dqn_tui.atari.protocol import SCREEN_SIZE

_BLOCK = 4  # the first convolution's stride
_BLOCKS = SCREEN_SIZE // _BLOCK
BLOCKED_SHAPE = (_BLOCKS**2, _BLOCK**2)


def to_blocks(screens: Tensor) -> Tensor:
    """Screens [..., 84, 84] uint8 as the 4×4 blocks that the network takes, [..., 441, 16] uint8."""
    words: Tensor = screens.view(torch.int32).unflatten(-2, (_BLOCKS, _BLOCK)).transpose(-1, -2)
    return words.contiguous().view(torch.uint8).flatten(-3, -2)


class _Layer(nn.Module):
    """Gives pre-activations: the next layer applies the ReLU, so each gradient is worked out once."""

    def __init__(self, *shape: int, dtype: torch.dtype) -> None:
        super().__init__()
        layout = torch.channels_last if len(shape) == 4 else torch.contiguous_format
        self.weight = nn.Parameter(torch.empty(shape, dtype=dtype, memory_format=layout))
        self.bias = nn.Parameter(torch.empty(shape[0], dtype=dtype))


class _FirstConvolution(_Layer):
    """8×8 with stride 4 over pixels / 255, computed as 2×2 with stride 1 over 4×4 blocks of bytes."""

    def forward(self, blocks: Tensor) -> Tensor:
        filters, stack = self.weight.shape[:2]
        weight = self.weight.reshape(filters, stack, 2, _BLOCK, 2, _BLOCK).permute(0, 2, 4, 1, 3, 5)
        # Bytes are exact in bfloat16 and their 255ths are not, so the weights take the division.
        return F.conv2d(blocks, (weight.reshape(filters, 2, 2, -1) / 255).permute(0, 3, 1, 2), self.bias)


class _Convolution(_Layer):
    def __init__(self, *shape: int, stride: int, dtype: torch.dtype) -> None:
        super().__init__(*shape, dtype=dtype)
        self.stride = stride

    def forward(self, x: Tensor) -> Tensor:
        return F.conv2d(x.relu(), self.weight, self.bias, self.stride)


class _Dense(_Layer):
    """The weight is [512, 64, 7, 7], so that it and its input both flatten without a copy."""

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight.permute(0, 2, 3, 1).flatten(1)
        features = x.relu().permute(0, 2, 3, 1).flatten(1)
        return (weight @ features.T).T + self.bias  # this way round, oneDNN repacks the small operand


class _Output(_Layer):
    """Always float32: Q-values differ by less than bfloat16 can tell."""

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x.relu().float(), self.weight, self.bias)


class Network(nn.Module):
    """Stacks of blocked screens [B, stack, 441, 16] uint8 to Q-values [B, actions] float32. Starts unset."""

    def __init__(self, actions: int, stack: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.actions, self.stack, self.dtype = actions, stack, dtype
        self.conv1 = _FirstConvolution(32, stack, 8, 8, dtype=dtype)
        self.conv2 = _Convolution(64, 32, 4, 4, stride=2, dtype=dtype)
        self.conv3 = _Convolution(64, 64, 3, 3, stride=1, dtype=dtype)
        self.dense = _Dense(512, 64, 7, 7, dtype=dtype)
        self.output = _Output(actions, 512, dtype=torch.float32)

    def encode(self, blocks: Tensor) -> Tensor:
        """[B, stack, 441, 16] uint8 to the first layer's input, [B, stack × 16, 21, 21] channels-last."""
        # Viewed as one 16-byte number, a block moves in one instruction.
        interleaved = blocks.view(torch.complex128).transpose(1, 2).contiguous().view(torch.uint8)
        return interleaved.view(len(blocks), _BLOCKS, _BLOCKS, -1).to(self.dtype).permute(0, 3, 1, 2)

    def forward(self, blocks: Tensor) -> Tensor:
        x = self.encode(blocks)
        for layer in self.children():
            x = layer(x)
        return x

    @torch.no_grad()
    def load(self, weights: Mapping[str, Tensor]) -> None:
        """Copy weights in place, since a CUDA graph holds their addresses."""
        for name, parameter in self.named_parameters():
            parameter.copy_(weights[name])

    def initial_weights(self, seed: int) -> dict[str, Tensor]:
        """PyTorch's default initialisation, uniform within 1/√fan-in, drawn on the CPU in float32."""
        generator = torch.Generator().manual_seed(seed)
        weights = {}
        for name, parameter in self.named_parameters():
            fan_in = math.prod(self.get_parameter(name.replace("bias", "weight")).shape[1:])
            uniform = torch.rand(parameter.shape, generator=generator)
            weights[name] = (2 * uniform - 1) / math.sqrt(fan_in)
        return weights
