"""The centred RMSProp of Mnih et al. 2015, on flat float32 buffers."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

# A CPU works through the buffers in pieces that stay in its cache from one pass to the next.
_CPU_PIECE = 2**18


class RMSProp:
    """With `d` the gradient and both averages starting at zero:

        g ← ρ g + (1 − ρ) d        n ← ρ n + (1 − ρ) d²        w ← w − rate · d / √(n − g² + ε)

    `torch.optim.RMSprop` adds ε outside the root, so it cannot do this. In place of `n` this keeps all
    that is under the root, `v = n − g² + ε`, which obeys `v ← ρ v + (1 − ρ) ε + ρ (1 − ρ) (d − g)²` with
    the old `g`. That takes fewer passes over memory, and rounding can never make it negative.

    The true weights are float32 and live here. Each step copies them into the parameters, which may be
    bfloat16.
    """

    def __init__(self, parameters: Mapping[str, Tensor], rate: float, decay: float, epsilon: float) -> None:
        self.parameters = dict(parameters)
        self._rate, self._decay = rate, decay
        tensors = list(parameters.values())
        size, device = sum(tensor.numel() for tensor in tensors), tensors[0].device
        self._w, self._g, self._v, d = (torch.zeros(size, device=device) for _ in range(4))
        self._epsilon = torch.full((), float(epsilon), device=device)
        self._v.fill_(epsilon)
        self._weights, self._gradients = self._shaped(self._w), self._shaped(d)
        piece = min(size, _CPU_PIECE) if device.type == "cpu" else size
        scratch = torch.empty(piece, device=device)
        pieces = zip(*(flat.split(piece) for flat in (self._w, self._g, self._v, d)), strict=True)
        self._pieces = [(*buffers, scratch[: len(buffers[0])]) for buffers in pieces]

    def _shaped(self, flat: Tensor) -> dict[str, Tensor]:
        """Views of a buffer, each laid out like its parameter."""
        pieces = flat.split([parameter.numel() for parameter in self.parameters.values()])
        return {
            name: piece.as_strided(parameter.shape, parameter.stride())
            for (name, parameter), piece in zip(self.parameters.items(), pieces, strict=True)
        }

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor]) -> None:
        """One step, given the gradient of each parameter in order."""
        decay = self._decay
        torch._foreach_copy_(list(self._gradients.values()), list(gradients))
        for w, g, v, d, scratch in self._pieces:
            surprise = torch.sub(d, g, out=scratch)
            g.add_(surprise, alpha=1 - decay)
            v.lerp_(self._epsilon, 1 - decay).addcmul_(surprise, surprise, value=decay * (1 - decay))
            w.addcmul_(d, torch.rsqrt(v, out=scratch), value=-self._rate)
        torch._foreach_copy_(list(self.parameters.values()), list(self._weights.values()))

    def state(self) -> dict[str, Tensor]:
        """Live views, named `online.*`, `mean_gradient.*` and `variance.*`."""
        buffers = {"online": self._w, "mean_gradient": self._g, "variance": self._v}
        return {
            f"{kind}.{name}": view
            for kind, flat in buffers.items()
            for name, view in self._shaped(flat).items()
        }
