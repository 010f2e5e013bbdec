"""All that is specific to CUDA. The rest of what a GPU runs also runs on a CPU."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from dqn_tui.devices import diagnosis, nvidia
from dqn_tui.text.errors import UserError, first_line

_LEAST_FREE_BYTES = 3_000_000_000
_ALIKE_PERCENT = 20


class Load(NamedTuple):
    percent_busy: int
    free_bytes: int


def why_absent() -> str | None:
    """Why there is no GPU to use, if there is none. One that is there and cannot be used is an error."""
    with warnings.catch_warnings(record=True, action="always") as warned:
        if torch.cuda.is_available():
            return None
        if withheld := nvidia.why_withheld():
            return withheld
        built = torch.backends.cuda.is_built()
        complaint = "\n".join(str(warning.message) for warning in warned)
        if built and not complaint:  # PyTorch warns only once, and not of every cause
            try:
                torch.cuda.init()
            except (RuntimeError, AssertionError) as error:
                complaint = str(error)
    complaint = complaint.removeprefix("CUDA initialization: ")
    if fault := diagnosis.fault(nvidia.survey(), torch.version.cuda if built else None, complaint):
        raise UserError(fault)
    return "CUDA finds no GPU" if built else "PyTorch is a CPU-only build"


def open_gpu(index: int) -> torch.device:
    """Make this GPU the current one, once it has shown that it can compute."""
    count = torch.cuda.device_count()
    if index >= count:
        names = ", ".join(f"cuda:{i}" for i in range(count))
        raise UserError(f"There is no cuda:{index}; give --device one of {names} or cpu.")
    device = torch.device("cuda", index)
    try:
        with warnings.catch_warnings(action="ignore"):  # of a card that the build has no code for
            torch.cuda.set_device(device)
            torch.ones(1, device=device).item()
    except RuntimeError as error:
        cause = first_line(error)
        if "no kernel image" in cause:
            card = nvidia.Card(
                f"the {torch.cuda.get_device_name(index)}", torch.cuda.get_device_capability(index)
            )
            misfit = diagnosis.misfit(card, nvidia.survey().version, torch.version.cuda, cause)
            raise UserError(misfit) from None
        if "too old" in cause:
            raise UserError(diagnosis.fault(nvidia.survey(), torch.version.cuda, cause) or cause) from None
        raise UserError(f"{device} is busy or unusable ({cause}); choose another --device.") from None
    torch.backends.cudnn.deterministic = True  # so that a seed decides the result
    return device


def name_of(device: torch.device) -> str:
    return torch.cuda.get_device_name(device)


def build() -> str:
    target = f"CUDA {torch.version.cuda}" if torch.backends.cuda.is_built() else "the CPU only"
    return f"PyTorch {torch.__version__} is built for {target}"


def has_bfloat16() -> bool:
    return bool(torch.cuda.is_bf16_supported(including_emulation=False))


def free_memory(device: torch.device) -> int:
    return torch.cuda.mem_get_info(device)[0]


def load_of(index: int) -> Load | None:
    """Through NVML, which leaves no context on the GPU. None where it does not tell, as under MIG."""
    import pynvml

    try:
        pynvml.nvmlInit()
        # By UUID, because CUDA and NVML number GPUs differently.
        gpu = pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{torch.cuda.get_device_properties(index).uuid}")
        return Load(pynvml.nvmlDeviceGetUtilizationRates(gpu).gpu, pynvml.nvmlDeviceGetMemoryInfo(gpu).free)
    except pynvml.NVMLError:
        return None


def least_used() -> int:
    """Of the GPUs with room for a run, the least busy. Among those that are alike, the emptiest."""

    def use(index: int) -> tuple[bool, int, int]:
        load = load_of(index) or Load(0, _LEAST_FREE_BYTES)
        return load.free_bytes < _LEAST_FREE_BYTES, load.percent_busy // _ALIKE_PERCENT, -load.free_bytes

    count = torch.cuda.device_count()
    return min(range(count), key=use) if count > 1 else 0


def generator(device: torch.device) -> torch.Generator:
    """The one that PyTorch draws from on this GPU."""
    return torch.cuda.default_generators[device.index]


def pinned_bytes(count: int) -> Tensor:
    return torch.empty(count, dtype=torch.uint8, pin_memory=True)


def mark() -> Callable[[], None]:
    """Gives a function that waits for the work queued so far, and not for what is queued later."""
    event = torch.cuda.Event()
    event.record()
    return event.synchronize


class Recorder:
    """Rehearses work on a stream of its own, as capture requires, and then captures it there."""

    def __init__(self) -> None:
        self._stream = torch.cuda.Stream()

    def rehearse[T](self, work: Callable[[], T]) -> T:
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            output = work()
        torch.cuda.synchronize()
        return output

    def capture[T](self, work: Callable[[], T]) -> tuple[Callable[[], None], T]:
        """Record `work` without running it. Gives what replays it, and the output that each replay fills."""
        try:
            return self._capture(work)
        except Exception:
            # PyTorch's generator refuses to draw until a capture has come to its end.
            self._capture(lambda: torch.ones(1, device="cuda"))
            raise

    def _capture[T](self, work: Callable[[], T]) -> tuple[Callable[[], None], T]:
        graph = torch.cuda.CUDAGraph()
        # The outer block restores the current stream, which a capture that fails leaves switched.
        with (
            torch.cuda.stream(self._stream),
            torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"),
        ):
            output = work()
        return graph.replay, output


class Branch:
    """A second stream, for calls that need nothing of what the first has queued since it forked."""

    def __init__(self) -> None:
        self._stream = torch.cuda.Stream()
        self._outputs: list[Tensor] = []  # kept, or the branch would reuse memory that is still to be read

    def forking[**P](self, function: Callable[P, Tensor]) -> Callable[P, Tensor]:
        def call(*arguments: P.args, **options: P.kwargs) -> Tensor:
            self._outputs.clear()
            self._stream.wait_stream(torch.cuda.current_stream())
            return function(*arguments, **options)

        return call

    def beside[**P](self, function: Callable[P, Tensor]) -> Callable[P, Tensor]:
        def call(*arguments: P.args, **options: P.kwargs) -> Tensor:
            with torch.cuda.stream(self._stream):
                self._outputs.append(function(*arguments, **options))
            torch.cuda.current_stream().wait_stream(self._stream)
            return self._outputs[-1]

        return call
