"""The centred RMSProp of Mnih et al. 2015, and Adam, on flat float32 buffers."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor

from dqn_tui.config.settings import Settings

# A CPU works through the buffers in pieces that stay in its cache from the first pass to the last.
_CPU_PIECE = 2**17


class _Piece(NamedTuple):
    """A stretch of the flat buffers, and the spans of parameters that it is made of."""

    w: Tensor
    g: Tensor
    v: Tensor
    d: Tensor
    scratch: Tensor
    spans: list[tuple[int, slice]]  # which parameter, and which of its elements
    parameter_parts: list[Tensor]
    w_parts: Sequence[Tensor]
    d_parts: Sequence[Tensor]


def _flat(tensor: Tensor) -> Tensor:
    """In channels-last order: a view of a parameter, and as a rule of its gradient too."""
    return (tensor.permute(0, 2, 3, 1) if tensor.ndim == 4 else tensor).reshape(-1)


def _copy(targets: Sequence[Tensor], sources: Sequence[Tensor]) -> None:
    """Tensors of one type at a time, which a GPU does in one kernel."""
    for _, pairs in groupby(zip(targets, sources, strict=True), lambda pair: (pair[0].dtype, pair[1].dtype)):
        same_targets, same_sources = zip(*pairs, strict=True)
        torch._foreach_copy_(same_targets, same_sources)


class Optimiser:
    """With `d` the gradient and both averages starting at zero, RMSProp is:

        g ← ρ g + (1 − ρ) d        n ← ρ n + (1 − ρ) d²        w ← w − rate · d / √(n − g² + ε)

    `torch.optim.RMSprop` adds ε outside the root, so it cannot do this. In place of `n` this keeps all
    that is under the root, `v = n − g² + ε`, which obeys `v ← ρ v + (1 − ρ) ε + ρ (1 − ρ) (d − g)²` with
    the old `g`. That takes fewer passes over memory, and rounding can never make it negative.

    Adam is PyTorch's, with its two moments in `g` and `v`.

    The true weights are float32 and live here. Each step copies them into the parameters, which may be
    bfloat16.
    """

    def __init__(self, parameters: Mapping[str, Tensor], settings: Settings) -> None:
        self.parameters, self._settings = dict(parameters), settings
        flats = [_flat(parameter.detach()) for parameter in parameters.values()]
        total, device = sum(map(len, flats)), flats[0].device
        self._w, self._g, self._v = (torch.zeros(total, device=device) for _ in range(3))
        self._epsilon = torch.full((), float(settings.rmsprop_epsilon), device=device)
        if settings.optimiser == "rmsprop":
            self._v.fill_(settings.rmsprop_epsilon)

        size = min(total, _CPU_PIECE) if device.type == "cpu" else total
        d, scratch = torch.empty(2, size, device=device)
        self._pieces = []
        for start in range(0, total, size):
            spans, offset = [], start
            for index, flat in enumerate(flats):
                if -size < offset < len(flat):
                    spans.append((index, slice(max(0, offset), offset + size)))
                offset -= len(flat)
            parts = [flats[index][span] for index, span in spans]
            w, g, v = (buffer[start : start + size] for buffer in (self._w, self._g, self._v))
            lengths, used = list(map(len, parts)), slice(len(w))
            self._pieces.append(
                _Piece(
                    w, g, v, d[used], scratch[used], spans, parts, w.split(lengths), d[used].split(lengths)
                )
            )

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], number: Tensor) -> None:
        """Update `number` [] float32, counted from 1, given the gradient of each parameter in order."""
        settings, flats = self._settings, list(map(_flat, gradients))
        rate: float | Tensor = settings.learning_rate
        if settings.rate_halving_steps:  # like 1/√steps, so it never stops learning
            rate *= (1 + number * (3 * settings.update_period_steps / settings.rate_halving_steps)).rsqrt()
        scale = None
        if settings.max_gradient_norm:
            norm = torch.stack([torch.linalg.vector_norm(flat).float() for flat in flats]).norm()
            scale = (settings.max_gradient_norm / norm).clamp(max=1)
        for piece in self._pieces:
            _copy(piece.d_parts, [flats[index][span] for index, span in piece.spans])
            if scale is not None:
                piece.d.mul_(scale)
            if settings.optimiser == "adam":
                self._adam(piece, rate, number)
            else:
                self._rmsprop(piece, rate)
            _copy(piece.parameter_parts, piece.w_parts)

    def _rmsprop(self, piece: _Piece, rate: float | Tensor) -> None:
        decay, (w, g, v, d, scratch, *_) = self._settings.rmsprop_decay, piece
        surprise = torch.sub(d, g, out=scratch)
        g.add_(surprise, alpha=1 - decay)
        v.lerp_(self._epsilon, 1 - decay).addcmul_(surprise, surprise, value=decay * (1 - decay))
        if isinstance(rate, Tensor):
            d, rate = d.mul_(rate), 1
        w.addcmul_(d, torch.rsqrt(v, out=scratch), value=-rate)

    def _adam(self, piece: _Piece, rate: float | Tensor, number: Tensor) -> None:
        torch._fused_adam_(
            *([piece.w], [piece.d], [piece.g], [piece.v], [], [number]),
            lr=rate,
            beta1=0.9,
            beta2=0.999,
            weight_decay=0,
            eps=self._settings.adam_epsilon,
            amsgrad=False,
            maximize=False,
        )

    def state(self) -> dict[str, Tensor]:
        """Live views shaped like the parameters, named `online.*`, `mean_gradient.*` and `variance.*`."""
        sizes = [parameter.numel() for parameter in self.parameters.values()]
        return {
            f"{kind}.{name}": part.as_strided(parameter.shape, parameter.stride())
            for kind, buffer in (("online", self._w), ("mean_gradient", self._g), ("variance", self._v))
            for (name, parameter), part in zip(self.parameters.items(), buffer.split(sizes), strict=True)
        }
