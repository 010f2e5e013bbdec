"""Small loops under an accelerator, and stand-ins that let a CPU go the way of a GPU."""

from types import SimpleNamespace

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from dqn_tui.devices import cuda
from dqn_tui.devices.accelerator import Accelerator
from tests import harness


def trained(settings, step, as_on_gpu=False, prepare=lambda loop: None):
    """The loop at `step`, the accelerator that took it there, and what that said."""
    loop, said, host = harness.loop_for(settings), [], harness.hardware_for(settings)
    prepare(loop)
    host = SimpleNamespace(on_gpu=True, torch_threads=1) if as_on_gpu else host
    accelerator = Accelerator(loop, host, said.append)
    accelerator.start(harness.emulator_for(settings))
    harness.train_until(loop, step, accelerator.play_round)
    return SimpleNamespace(loop=loop, agent=loop.agent, accelerator=accelerator, said=said)


class Recording(TorchDispatchMode):
    """Like a CUDA graph, it keeps operations, with the addresses and the Python numbers that they had."""

    def __init__(self):
        super().__init__()
        self._operations, self._has_run = [], True

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if function is torch.ops.aten._local_scalar_dense.default:
            raise RuntimeError("operation not permitted when stream is capturing\nmore")
        output = function(*args, **(kwargs or {}))
        self._operations.append((function, args, kwargs or {}, output))
        return output

    @torch.no_grad()
    def replay(self):
        for function, args, kwargs, output in () if self._has_run else self._operations:
            if not function.is_view:
                results = tree_leaves(function(*args, **kwargs))
                for kept, new in zip(tree_leaves(output), results, strict=True):
                    if kept is not None and kept.data_ptr() != new.data_ptr():
                        kept.copy_(new)
        self._has_run = False


class Recorder:
    def rehearse(self, work):
        return work()

    def capture(self, work):
        with Recording() as recording:
            return lambda: recording.replay(), work()


class Branch:
    forking = beside = staticmethod(lambda function: function)


def simulate_cuda(monkeypatch):
    monkeypatch.setattr(cuda, "Recorder", Recorder)
    monkeypatch.setattr(cuda, "Branch", Branch)
    monkeypatch.setattr(cuda, "mark", lambda: lambda: None)
    monkeypatch.setattr(cuda, "pinned_bytes", lambda count: torch.empty(count, dtype=torch.uint8))
