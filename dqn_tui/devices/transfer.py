"""Copies between the host and a GPU that hold up neither."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from dqn_tui.devices import cuda

_ALIGNMENT = 256  # bytes


class Uploader:
    """Sends host tensors of fixed shapes to fixed addresses on the GPU, all in one copy."""

    def __init__(self, examples: Sequence[Tensor], device: torch.device) -> None:
        sizes = [tensor.numel() * tensor.element_size() for tensor in examples]
        *starts, total = [0, *itertools.accumulate(-(-size // _ALIGNMENT) * _ALIGNMENT for size in sizes)]
        self._host = cuda.pinned_bytes(total)
        self._device = torch.empty(total, dtype=torch.uint8, device=device)
        pinned, self.tensors = (
            [
                buffer[start : start + size].view(tensor.dtype).view(tensor.shape)
                for tensor, start, size in zip(examples, starts, sizes, strict=True)
            ]
            for buffer in (self._host, self._device)
        )
        self._pinned = [tensor.numpy() for tensor in pinned]  # NumPy copies in half the time
        self._wait = cuda.mark()

    def send(self, tensors: Sequence[Tensor]) -> None:
        self._wait()  # the last copy may still be reading the pinned memory
        for pinned, tensor in zip(self._pinned, tensors, strict=True):
            pinned[...] = tensor.numpy()
        self._device.copy_(self._host, non_blocking=True)
        self._wait = cuda.mark()


class Download:
    """A copy of a tensor on its way to the host. `cpu` waits for it, and not for work queued later."""

    def __init__(self, tensor: Tensor) -> None:
        self._copy = tensor.detach().to("cpu", non_blocking=True, copy=True)
        self._wait = cuda.mark() if tensor.is_cuda else None

    def cpu(self) -> Tensor:
        if self._wait:
            self._wait()
        return self._copy

    def to(self, device: torch.device) -> Tensor:
        return self.cpu().to(device)


type Arrays = Callable[[], dict[str, NDArray[Any]]]


def copy_out(tensors: Mapping[str, Tensor]) -> Arrays:
    """Copy tensors as they are now. The result, called later from any thread, gives them as arrays."""
    downloads = {  # NumPy has no bfloat16
        name: Download(tensor.float() if tensor.dtype is torch.bfloat16 else tensor)
        for name, tensor in tensors.items()
    }
    return lambda: {name: download.cpu().numpy() for name, download in downloads.items()}
