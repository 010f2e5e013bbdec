"""All that is specific to CUDA. The rest of what a GPU runs also runs on a CPU."""

import contextlib
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from dqn_tui.text.errors import UserError, first_line


def why_absent() -> str | None:
    """Why there is no GPU to use, if there is none."""
    if torch.cuda.is_available():
        return None
    return "CUDA finds no GPU" if torch.backends.cuda.is_built() else "PyTorch is a CPU-only build"


def open_gpu(index: int) -> torch.device:
    """Make this GPU the current one, once it has shown that it can compute."""
    count = torch.cuda.device_count()
    if index >= count:
        names = ", ".join(f"cuda:{i}" for i in range(count))
        raise UserError(f"There is no cuda:{index}; give --device one of {names} or cpu.")
    device = torch.device("cuda", index)
    try:
        torch.cuda.set_device(device)
        torch.ones(1, device=device).item()
    except RuntimeError as error:
        cause = first_line(error)
        raise UserError(f"{device} is busy or unusable ({cause}); choose another --device.") from None
    torch.backends.cudnn.benchmark = True  # shapes are fixed, so the search for kernels is made once
    return device


def has_bfloat16() -> bool:
    return bool(torch.cuda.is_bf16_supported(including_emulation=False))


def free_memory(device: torch.device) -> int:
    return torch.cuda.mem_get_info(device)[0]


def synchronise() -> None:
    torch.cuda.synchronize()


@contextlib.contextmanager
def fixed_kernels() -> Iterator[None]:
    """For work whose shapes keep changing, where a search for kernels would cost more than it saves."""
    searching, torch.backends.cudnn.benchmark = torch.backends.cudnn.benchmark, False
    try:
        yield
    finally:
        torch.backends.cudnn.benchmark = searching


class Uploader:
    """Copies host tensors to fixed addresses on the GPU, through pinned memory and without waiting."""

    def __init__(self, examples: Sequence[Tensor], device: torch.device) -> None:
        self._pinned = [torch.empty(t.shape, dtype=t.dtype, pin_memory=True) for t in examples]
        self._uploaded = [torch.empty(t.shape, dtype=t.dtype, device=device) for t in examples]
        self._copied = torch.cuda.Event()

    def __call__(self, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
        self._copied.synchronize()  # the last upload may still be reading the pinned memory
        for tensor, pinned, uploaded in zip(tensors, self._pinned, self._uploaded, strict=True):
            uploaded.copy_(pinned.copy_(tensor), non_blocking=True)
        self._copied.record()
        return self._uploaded


class Recorder:
    """Rehearses work on a stream of its own, as capture requires, and then captures it there."""

    def __init__(self) -> None:
        self._stream = torch.cuda.Stream()

    @contextlib.contextmanager
    def rehearsal(self) -> Iterator[None]:
        main = torch.cuda.current_stream()
        self._stream.wait_stream(main)
        try:
            with torch.cuda.stream(self._stream):
                yield
        finally:
            main.wait_stream(self._stream)

    def capture[T](self, work: Callable[[], T]) -> Callable[[], T]:
        """Record `work` without running it. The result replays it, into the same output every time."""
        graph = torch.cuda.CUDAGraph()
        # The outer block restores the current stream, which a capture that fails leaves switched.
        with (
            self.rehearsal(),
            torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"),
        ):
            output = work()

        def replay() -> T:
            graph.replay()
            return output

        return replay
