"""The Q-network of Mnih et al. 2015, and its variants."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from dqn_tui.agent import layers
from dqn_tui.agent.layers import BLOCK, FEATURES, HIDDEN, Context
from dqn_tui.atari.protocol import SCREEN_SIZE
from dqn_tui.config.architecture import Architecture

_BLOCKS = SCREEN_SIZE // BLOCK
BLOCKED_SHAPE = (_BLOCKS**2, BLOCK**2)
_CENTRED_GAIN = 4  # what is left of a screen without its background is faint
_PLAIN = Context()


def to_blocks(screens: Tensor) -> Tensor:
    """Screens [..., 84, 84] uint8 as the 4×4 blocks that the network takes, [..., 441, 16] uint8."""
    words: Tensor = screens.view(torch.int32).unflatten(-2, (_BLOCKS, BLOCK)).transpose(-1, -2)
    return words.contiguous().view(torch.uint8).flatten(-3, -2)


def mean_screen(blocks: Tensor) -> Tensor:
    """[..., 441, 16] uint8 to [84, 84], in whole numbers, so that a centred screen is exact in bfloat16."""
    mean = blocks.reshape(-1, _BLOCKS, _BLOCKS, BLOCK, BLOCK).mean(0, dtype=torch.float32)
    return mean.transpose(1, 2).reshape(SCREEN_SIZE, SCREEN_SIZE).round()


class Network(nn.Module):
    """Stacks of blocked screens [M, stack, 441, 16] uint8 to outputs [M, actions, atoms]. Starts unset."""

    support: Tensor

    def __init__(self, shape: Architecture, dtype: torch.dtype) -> None:
        super().__init__()
        self.shape, self.dtype = shape, dtype
        divisor = 255 / _CENTRED_GAIN if shape.centred_input else 255
        if shape.centred_input:
            self.mean_screen = nn.Parameter(torch.empty(SCREEN_SIZE, SCREEN_SIZE), requires_grad=False)
        if shape.kind != "linear":
            self.conv1 = layers.FirstConvolution(shape.stack, divisor, dtype)
            self.conv2 = layers.Convolution(64, 32, 4, 4, stride=2, dtype=dtype)
            self.conv3 = layers.Convolution(64, 64, 3, 3, stride=1, dtype=dtype)
        if shape.kind == "nature":
            self.dense = layers.Dense(shape.streams * HIDDEN, *FEATURES, dtype=dtype, noisy=shape.noisy)
        if shape.kind == "recurrent":
            self.lstm = layers.LSTM(dtype)
        if shape.layer_norm:
            self.norm = layers.Norm(shape.streams * HIDDEN)
        inputs = shape.stack * SCREEN_SIZE**2 if shape.kind == "linear" else HIDDEN
        noise_start = sum(self.dense.noise_sizes) if shape.kind == "nature" else 0
        self.output = layers.Output(shape, inputs, divisor, noise_start)
        self.noise_size = noise_start + sum(self.output.noise_sizes)
        support = torch.linspace(-shape.value_limit, shape.value_limit, shape.atoms)
        self.register_buffer("support", support, persistent=False)

    @classmethod
    def holding(cls, shape: Architecture, arrays: Mapping[str, NDArray[Any]], dtype: torch.dtype) -> Network:
        network = cls(shape, dtype)
        network.load({name: torch.from_numpy(array) for name, array in arrays.items()})
        return network

    def encode(self, blocks: Tensor) -> Tensor:
        """[M, stack, 441, 16] uint8 to the first layer's input, [M, stack × 16, 21, 21] channels-last."""
        # Viewed as one 16-byte number, a block moves in one instruction.
        interleaved = blocks.view(torch.complex128).transpose(1, 2).contiguous().view(torch.uint8)
        x = interleaved.view(len(blocks), _BLOCKS, _BLOCKS, -1).to(self.dtype)
        if self.shape.centred_input:
            mean = F.pixel_unshuffle(self.mean_screen[None].to(self.dtype), BLOCK)
            x -= mean.permute(1, 2, 0).repeat(1, 1, self.shape.stack)
        return x.permute(0, 3, 1, 2)

    def forward(self, blocks: Tensor, context: Context = _PLAIN) -> Tensor:
        outputs: Tensor = self.output(self.hidden(self.encode(blocks), context), context)
        return outputs

    def hidden(self, x: Tensor, context: Context) -> Tensor:
        """What `encode` gives, through all layers but the last."""
        for layer in self.children():
            x = x if layer is self.output else layer(x, context)
        return x

    def q_values(self, outputs: Tensor) -> Tensor:
        """[M, actions, atoms] to [M, actions]. A categorical head's outputs are logits over `support`."""
        return outputs.softmax(2) @ self.support if self.shape.atoms > 1 else outputs.squeeze(2)

    def new_memory(self, games: int) -> Tensor:
        """What is carried through each game, [games, 2, 512]. It is empty unless the network is recurrent."""
        return self.support.new_zeros(games, 2, HIDDEN * (self.shape.kind == "recurrent"))

    def draw_noise(self, rng: np.random.Generator, *count: int) -> Tensor:
        """[*count, noise size] on the host. It is empty, and `rng` untouched, unless the network is noisy."""
        normal = rng.standard_normal((*count, self.noise_size), np.float32)
        return torch.from_numpy(np.copysign(np.sqrt(np.abs(normal)), normal))

    @torch.no_grad()
    def load(self, weights: Mapping[str, Tensor]) -> None:
        """Copy weights in place, since a CUDA graph holds their addresses."""
        for name, parameter in self.named_parameters():
            parameter.copy_(weights[name])

    def initial_weights(self, seed: int, noise_scale: float = 0) -> dict[str, Tensor]:
        """Drawn on the CPU in float32."""
        generator = torch.Generator().manual_seed(seed)
        weights = {name: torch.zeros(fixed.shape) for name, fixed in self.named_parameters(recurse=False)}
        for prefix, layer in self.named_children():
            assert isinstance(layer, layers.Layer)
            for name, parameter in layer.named_parameters():
                uniform = 2 * torch.rand(parameter.shape, generator=generator) - 1
                weights[f"{prefix}.{name}"] = layer.initial(name, uniform, noise_scale)
        return weights
