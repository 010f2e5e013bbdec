"""Looking inside a network as it judges one state."""

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from dqn_tui.agent.layers import BLOCK, Context
from dqn_tui.agent.network import Network, to_blocks

_BLUR = 5  # pixels: single gradients are speckled by the first convolution's stride


class Judgement:
    """One pass over a stack [1, stack, 84, 84] uint8. The memory in `context` moves on a step."""

    def __init__(self, network: Network, stack: Tensor, context: Context, traced: bool) -> None:
        with torch.set_grad_enabled(traced):
            self._input = network.encode(to_blocks(stack)).requires_grad_(traced)
            hidden = network.hidden(self._input, context)
            self._q_values = network.q_values(network.output(hidden, context))[0]
        self.q_values: NDArray[np.float32] = self._q_values.detach().numpy()
        self.activations: NDArray[np.float32] = network.output.activations(hidden.detach())[0].numpy()

    def saliency(self, action: int) -> NDArray[np.uint8]:
        """|∂Q/∂pixel|, summed over the stack, blurred and scaled to 255: [84, 84]."""
        (gradient,) = torch.autograd.grad(self._q_values[action], self._input)
        size = F.pixel_shuffle(gradient, BLOCK).float().abs().sum(1)
        for window in ((1, _BLUR), (_BLUR, 1)):
            size = F.avg_pool2d(size, window, 1, (window[0] // 2, window[1] // 2))
        return (255 * size[0] / size.max()).nan_to_num().to(torch.uint8).numpy()
