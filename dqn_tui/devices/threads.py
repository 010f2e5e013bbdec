"""What PyTorch needs before one thread can compile while others run networks."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.fx import Tracer


@functools.cache
def prepare_for_compiling() -> None:
    """Call from the main thread."""
    # Without a GPU, torch 2.11 does this in the first thread that traces, and crashes once that has ended.
    torch._C._ensureCUDADeviceGuardSet()
    _keep_tracers_to_their_threads()


def _keep_tracers_to_their_threads() -> None:
    """While `torch.fx` traces, every call of a module comes to its tracer, which raises at a stranger."""
    trace, call_module = Tracer.trace, Tracer.call_module

    @functools.wraps(trace)
    def trace_here(tracer: Any, *arguments: Any, **options: Any) -> Any:
        tracer.own_thread = threading.get_ident()
        return trace(tracer, *arguments, **options)

    def call(tracer: Any, module: nn.Module, forward: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        if tracer.own_thread != threading.get_ident():
            return forward(*args, **kwargs)
        return call_module(tracer, module, forward, args, kwargs)

    Tracer.trace, Tracer.call_module = trace_here, call  # type: ignore[method-assign, assignment]
