"""A function of host tensors, replayed on a GPU as one CUDA graph."""

from collections.abc import Callable

import torch
from torch import Tensor

from dqn_tui.devices import cuda
from dqn_tui.devices.transfer import Download, Uploader

REHEARSALS = 2  # first calls that run as they are, in which libraries choose kernels and take workspaces


class Graph:
    """`function` must keep its shapes, never wait for the device, and change nothing but tensors, in place.

    A call only queues the work. In place of a tensor it gives a `Download`, whose `cpu` waits for it.
    """

    def __init__(self, function: Callable[..., Tensor | None], device: torch.device) -> None:
        self._function, self._device, self._recorder = function, device, cuda.Recorder()
        self._rehearsals_left = REHEARSALS
        self._uploader: Uploader | None = None
        self._replay: Callable[[], None] | None = None
        self._output: Tensor | None = None

    def __call__(self, *inputs: Tensor) -> Download | None:
        uploader = self._uploader = self._uploader or Uploader(inputs, self._device)
        uploader.send(inputs)
        if self._replay:
            self._replay()
        elif self._rehearsals_left:
            self._rehearsals_left -= 1
            self._output = self._recorder.rehearse(lambda: self._function(*uploader.tensors))
        else:
            self._replay, self._output = self._recorder.capture(lambda: self._function(*uploader.tensors))
            self._replay()
        return None if self._output is None else Download(self._output)
