"""Which pixels an action's value depends on."""

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

_BLUR = 5  # pixels: single gradients are speckled by the first convolution's stride


def saliency(q_value: Tensor, stack: Tensor) -> NDArray[np.uint8]:
    """|∂Q/∂pixel|, summed over the stack [1, stack, 84, 84], blurred and scaled to 255: [84, 84]."""
    (gradient,) = torch.autograd.grad(q_value, stack)
    size = gradient.abs().sum(1)
    for window in ((1, _BLUR), (_BLUR, 1)):
        size = F.avg_pool2d(size, window, 1, (window[0] // 2, window[1] // 2))
    return (255 * size[0] / size.max()).nan_to_num().to(torch.uint8).numpy()
