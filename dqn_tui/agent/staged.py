"""A function of host tensors that runs on a device, as a CUDA graph where it can."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from dqn_tui.agent import cuda
from dqn_tui.text.errors import first_line

# The first calls are real work done eagerly, in which libraries choose kernels and take workspaces.
# A capture runs nothing, so there is never a warm-up update to undo.
_REHEARSALS = 3


class Staged[T]:
    """`function` must keep its shapes, never wait for the device, and change nothing but tensors."""

    def __init__(
        self,
        function: Callable[..., T],
        device: torch.device,
        recorder: cuda.Recorder | None,
        notify: Callable[[str], None],
    ) -> None:
        self._function, self._device, self._recorder, self._notify = function, device, recorder, notify
        self._upload: cuda.Uploader | None = None
        self._inputs: Sequence[Tensor] = ()
        self._rehearsed = 0
        self._run: Callable[[], T] = self._rehearse if recorder else self._eager

    def load(self, *inputs: Tensor) -> Callable[[], T]:
        """Start the inputs on their way to the device. The result, when called, runs the function."""
        if self._device.type == "cuda":
            self._upload = self._upload or cuda.Uploader(inputs, self._device)
            self._inputs = self._upload(inputs)
        else:
            self._inputs = [tensor.to(self._device) for tensor in inputs]
        return self._run

    def _eager(self) -> T:
        return self._function(*self._inputs)

    def _rehearse(self) -> T:
        assert self._recorder
        if self._rehearsed < _REHEARSALS:
            self._rehearsed += 1
            with self._recorder.rehearsal():
                return self._eager()
        try:
            self._run = self._recorder.capture(self._eager)
        except RuntimeError as error:
            cause = first_line(error)
            self._notify(f"CUDA graph capture failed ({cause}), so training goes on eagerly, and slower.")
            self._run = self._eager
        return self._run()
