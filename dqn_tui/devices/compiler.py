"""`torch.compile` around an agent's plain methods, and the work of compiling them ahead of time."""

import copy
import logging
import os
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dqn_tui.devices import hardware, threads
from dqn_tui.dqn.agent import Agent
from dqn_tui.dqn.loop import draw


def methods(agent: Agent) -> list[tuple[Any, str]]:
    """What is compiled. On a CPU, sampling is too quick to be worth the wait."""
    found: list[tuple[Any, str]] = [(agent, "target_pass"), (agent, "update"), (agent.online, "q_values")]
    if agent.replay.device.type != "cpu":
        found.append((agent.replay, "sample"))
    return found


def compiled(function: Any, backend: str = "inductor") -> Any:
    """As one graph, which draws the same random numbers as the plain function, so the two can be compared."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(cache / "dqn-tui/inductor"))
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)  # warns of having no GPU
    import torch._dynamo

    # Lets the graph go on through `torch.autograd.grad`. The switch has no public name, and the public
    # `torch.func.grad` refuses an ordinary `autograd.Function`, or a buffer that a part keeps up to date.
    torch._dynamo.config.trace_autograd_ops = True
    options: Any = {"fallback_random": True, "deterministic": True} if backend == "inductor" else None
    return torch.compile(function, fullgraph=True, dynamic=False, backend=backend, options=options)


def install(agent: Agent) -> None:
    for owner, name in methods(agent):
        setattr(owner, name, compiled(getattr(owner, name)))


def settle(agent: Agent) -> None:
    """Compile no more: a call that the code does not fit runs eagerly. Built-in parts always fit."""
    stance = torch.compiler.set_stance(
        "eager_on_recompile", skip_guard_eval_unsafe=not agent.settings.plugins
    )
    for owner, name in methods(agent):
        setattr(owner, name, stance(getattr(owner, name)))


def compile_ahead(agent: Agent, updates: int, torch_threads: int) -> Future[None]:
    """Compile in a thread, on a copy. The code that results serves the agent itself."""
    # The replay is only read, so its tensors are shared.
    scratch = copy.deepcopy(agent, {id(agent.replay): copy.copy(agent.replay)})
    threads.prepare_for_compiling()
    done: Future[None] = Future()

    def work() -> None:
        try:
            hardware.tune_thread(torch_threads)
            _exercise(scratch, updates)
        except Exception as error:
            logging.getLogger("dqn_tui").info("Compiling failed.", exc_info=True)
            done.set_exception(error.with_traceback(None))
        else:
            done.set_result(None)

    threading.Thread(target=work, name="compiler", daemon=True).start()
    return done


def _exercise(agent: Agent, updates: int) -> None:
    settings, replay = agent.settings, agent.replay
    if agent.device.type == "cuda":
        torch.cuda.set_device(agent.device)
    install(agent)
    agent.q_values(agent.online.blank_stacks(settings.envs), torch.zeros(settings.envs, dtype=torch.bool))
    draws = draw(np.random.default_rng(0), updates, settings.batch_size).to(replay.device)
    batches = replay.sample(draws, torch.zeros((), device=replay.device))
    agent.update_each(*batches)
