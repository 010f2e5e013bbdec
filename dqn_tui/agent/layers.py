"""The layers that networks are made of.

Parameters have their textbook shapes. Only their order in memory is tuned: it is channels-last. A layer
gives pre-activations and the next applies the ReLU, so that each gradient is worked out once.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dqn_tui.config.architecture import Architecture

BLOCK = 4  # the first convolution's stride
HIDDEN = 512
FEATURES = (64, 7, 7)  # what the convolutions give


class Context(NamedTuple):
    """What a pass needs besides its M inputs."""

    noise: Tensor | None = None  # [M or 1, noise size], for noisy layers; None gives their mean
    steps: int = 1  # the inputs are sequences of this length, end to end
    memory: Tensor | None = None  # [M / steps, 2, 512], read and updated in place; None starts from zero


def _parameter(*shape: int, dtype: torch.dtype) -> nn.Parameter:
    layout = torch.channels_last if len(shape) == 4 else torch.contiguous_format
    return nn.Parameter(torch.empty(shape, dtype=dtype, memory_format=layout))


def _rows(tensor: Tensor) -> Tensor:
    """Flattened in channels-last order, which takes no copy."""
    return tensor.permute(0, 2, 3, 1).flatten(1) if tensor.ndim == 4 else tensor


class Layer(nn.Module):
    def __init__(self, *shape: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.weight, self.bias = _parameter(*shape, dtype=dtype), _parameter(shape[0], dtype=dtype)

    def initial(self, name: str, uniform: Tensor, noise_scale: float) -> Tensor:
        """PyTorch's default: within 1/√fan-in. `uniform` has the parameter's shape, and is within 1."""
        start = torch.full_like(uniform, noise_scale) if name.endswith("_sigma") else uniform
        return start / math.sqrt(self.weight[0].numel())


class FirstConvolution(Layer):
    """8×8 with stride 4 over pixels / `divisor`, computed as 2×2 with stride 1 over 4×4 blocks of bytes."""

    def __init__(self, stack: int, divisor: float, dtype: torch.dtype) -> None:
        super().__init__(32, stack, 8, 8, dtype=dtype)
        self._divisor = divisor

    def forward(self, blocks: Tensor, _: Context) -> Tensor:
        filters, stack = self.weight.shape[:2]
        weight = self.weight.reshape(filters, stack, 2, BLOCK, 2, BLOCK).permute(0, 2, 4, 1, 3, 5)
        # Bytes are exact in bfloat16 and their 255ths are not, so the weights take the division.
        weight = weight.reshape(filters, 2, 2, -1) / self._divisor
        return F.conv2d(blocks, weight.permute(0, 3, 1, 2), self.bias)


class Convolution(Layer):
    def __init__(self, *shape: int, stride: int, dtype: torch.dtype) -> None:
        super().__init__(*shape, dtype=dtype)
        self.stride = stride

    def forward(self, x: Tensor, _: Context) -> Tensor:
        return F.conv2d(x.relu(), self.weight, self.bias, self.stride)


class Affine(Layer):
    """`W x + b`. With `noisy`, both carry learned, factorised noise (Fortunato et al. 2018)."""

    def __init__(self, *shape: int, dtype: torch.dtype, noisy: bool, noise_start: int = 0) -> None:
        super().__init__(*shape, dtype=dtype)
        self.noise_sizes = [math.prod(shape[1:]), shape[0]] if noisy else []
        self._noise = slice(noise_start, noise_start + sum(self.noise_sizes))
        if noisy:
            self.weight_sigma = _parameter(*shape, dtype=dtype)
            self.bias_sigma = _parameter(shape[0], dtype=dtype)

    def affine(self, x: Tensor, noise: Tensor | None) -> Tensor:
        if self.weight.ndim == 2:
            y = F.linear(x, self.weight, self.bias)
        else:  # this way round, oneDNN repacks the small operand
            y = (_rows(self.weight) @ x.T).T + self.bias
        if noise is None or not self.noise_sizes:
            return y
        before, after = torch.split(noise[:, self._noise].to(x.dtype), self.noise_sizes, 1)
        return y + ((_rows(self.weight_sigma) @ (x * before).T).T + self.bias_sigma) * after


class Dense(Affine):
    def forward(self, x: Tensor, context: Context) -> Tensor:
        return self.affine(_rows(x.relu()), context.noise)


class LSTM(Affine):
    """The gates are in PyTorch's order: input, forget, cell and output."""

    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__(4 * HIDDEN, *FEATURES, dtype=dtype, noisy=False)
        self.recurrent_weight = _parameter(4 * HIDDEN, HIDDEN, dtype=dtype)

    def initial(self, name: str, uniform: Tensor, noise_scale: float) -> Tensor:
        return uniform / math.sqrt(HIDDEN)

    def forward(self, x: Tensor, context: Context) -> Tensor:
        inputs = self.affine(_rows(x.relu()), None).contiguous().unflatten(0, (-1, context.steps))
        memory = context.memory
        if memory is None:
            memory = x.new_zeros(len(inputs), 2, HIDDEN, dtype=torch.float32)
        (hidden, cell), outputs = memory.clone().unbind(1), []
        for step_input in inputs.unbind(1):
            gates = torch.addmm(step_input, hidden.to(x.dtype), self.recurrent_weight.T).float()
            write, keep, new, read = gates.chunk(4, 1)
            cell = keep.sigmoid() * cell + write.sigmoid() * new.tanh()
            hidden = read.sigmoid() * cell.tanh()
            outputs.append(hidden)
        if context.memory is not None:
            context.memory.copy_(torch.stack([hidden, cell], 1).detach())
        return torch.stack(outputs, 1).flatten(0, 1)


class Norm(Layer):
    def __init__(self, width: int) -> None:
        super().__init__(width, dtype=torch.float32)

    def initial(self, name: str, uniform: Tensor, noise_scale: float) -> Tensor:
        return torch.full_like(uniform, name == "weight")

    def forward(self, x: Tensor, _: Context) -> Tensor:
        return F.layer_norm(x.float(), self.weight.shape, self.weight, self.bias)


class Output(Affine):
    """Gives [M, actions, atoms]. Always float32: Q-values differ by less than bfloat16 can tell.

    Under a dueling head (Wang et al. 2016), the first `atoms` rows are the value, and read the first
    stream. The rest are the advantages, and read the last.
    """

    def __init__(self, shape: Architecture, inputs: int, divisor: float, noise_start: int) -> None:
        rows = (shape.actions + shape.dueling) * shape.atoms
        super().__init__(rows, inputs, dtype=torch.float32, noisy=shape.noisy, noise_start=noise_start)
        self._shape, self._divisor = shape, divisor

    def initial(self, name: str, uniform: Tensor, noise_scale: float) -> Tensor:
        """Normalised units are large, and random weights over them would drown the first rewards."""
        return super().initial(name, uniform * (not self._shape.layer_norm), noise_scale)

    def activations(self, x: Tensor) -> Tensor:
        """What this layer reads, [M, units]: the last hidden layer, or a linear network's pixels."""
        if self._shape.kind == "linear":
            return F.pixel_shuffle(x, BLOCK).flatten(1).float() / self._divisor
        return x.relu().float() if self._shape.kind == "nature" else x

    def forward(self, x: Tensor, context: Context) -> Tensor:
        shape, x = self._shape, self.activations(x)
        streams = x.chunk(shape.streams, 1) if shape.streams > 1 else [x]
        ys = [self.affine(stream, context.noise).reshape(len(x), -1, shape.atoms) for stream in streams]
        if not shape.dueling:
            return ys[0]
        advantages = ys[-1][:, 1:]
        return ys[0][:, :1] + advantages - advantages.mean(1, keepdim=True)
