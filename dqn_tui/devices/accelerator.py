"""Speed around the loop: `torch.compile`, and on a GPU, CUDA graphs. Each is checked before it is trusted."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

import torch

from dqn_tui.atari.emulator import Emulator, Step
from dqn_tui.config.streams import Stream
from dqn_tui.devices import check, compiler, cuda, graph
from dqn_tui.devices.hardware import Hardware
from dqn_tui.devices.randomness import OwnGenerator
from dqn_tui.dqn.loop import Loop
from dqn_tui.dqn.parts import Part
from dqn_tui.text.errors import first_line

_SWITCH_SECONDS = 0.0005  # Python's default would let one busy thread hold up several of a GPU's rounds


class Mode(NamedTuple):
    compiled: bool = False
    captured: bool = False

    def __str__(self) -> str:
        words = [*(["compiled"] if self.compiled else []), *(["as CUDA graphs"] if self.captured else [])]
        return " and ".join(words) or "eagerly"


class Accelerator:
    """Compiles during the warm-up. Learning waits for that, so how long it takes changes no number."""

    def __init__(self, loop: Loop, hardware: Hardware, notify: Callable[[str], None]) -> None:
        self._loop, self._agent, self._notify, settings = loop, loop.agent, notify, loop.settings
        learns = settings.steps > max(settings.warmup_steps, loop.step)
        self._wanted = Mode(learns and settings.compile, learns and settings.cuda_graph and hardware.on_gpu)
        self.mode, self._installed = Mode(), False
        self._frozen: dict[str, object] | None = None
        self._compiling: Future[None] | None = None
        sys.setswitchinterval(_SWITCH_SECONDS)
        if self._wanted.compiled:
            self._compiling = compiler.compile_ahead(
                self._agent, loop.updates_at_once, hardware.torch_threads
            )

    def start(self, emulator: Emulator) -> None:
        """Begin the games. Until the compiler is done with PyTorch's generator, the loop has another."""
        self._generator = OwnGenerator(Stream.TORCH.torch_seed(self._loop.settings.seed, self._loop.step))
        with self._generator:
            self._loop.start(emulator)

    @property
    def _learning(self) -> bool:
        loop = self._loop
        return not loop.steps_to_refill and loop.step + loop.settings.envs >= loop.settings.warmup_steps

    @property
    def waiting(self) -> bool:
        """Whether the next round has to wait for the compiler."""
        return self._compiling is not None and self._learning and not self._compiling.done()

    def play_round(self) -> Step:
        if not self._installed:
            if not self._learning:
                with self._generator:
                    return self._loop.play_round()
            self.prepare()
        now = self._loop.play_round()
        if self._frozen is not None and (changed := self._changed_since(self._frozen)):
            self._use(Mode())
            self._frozen = None
            self._notify(f"{changed}, so training goes on eagerly, and slower.")
        return now

    def prepare(self) -> None:
        """Once learning is about to begin, wait for the compiler, and take the fastest mode that works."""
        if self._installed or not self._learning:
            return
        while self.waiting:
            time.sleep(0.01)
        if self._loop.step:  # the check needs something in the replay
            self._installed = True
            self._choose()
        torch.manual_seed(Stream.TORCH.torch_seed(self._loop.settings.seed, self._loop.step + 1))

    def _choose(self) -> None:
        wanted, problem = self._wanted, ""
        if self._compiling and (error := self._compiling.exception()):
            wanted, problem = wanted._replace(compiled=False), f"Compiling failed ({_cause(error)})"
        modes = dict.fromkeys([wanted, wanted._replace(compiled=False), wanted._replace(captured=False)])
        if any(wanted):
            trial, before = check.Trial(self._loop), check.frozen_state(self._agent)
            expected = trial.play(seed=1)
            if changed := self._changed_since(before):
                modes, problem = {}, changed
            for mode in filter(any, modes):
                if not (fault := self._try(mode, trial, expected)):
                    break
                problem = problem or fault
                self._use(Mode())
        if self.mode == Mode(compiled=True):
            compiler.settle(self._agent)
        if problem:
            self._notify(f"{problem}, so training goes on {self.mode}, and slower.")
        elif any(self.mode):
            self._notify(f"Updates run {self.mode}, and agree with the eager ones.")
        if any(self.mode) and any(
            type(part).after_round is not Part.after_round for part in self._agent.parts
        ):
            self._frozen = check.frozen_state(self._agent)

    def _try(self, mode: Mode, trial: check.Trial, expected: check.Outcome) -> str:
        """Why this mode cannot be used, if it cannot. A graph is captured on one input, tried on another."""
        try:
            self._use(mode)
            for _ in range(graph.REHEARSALS + 1 if mode.captured else 0):
                trial.play(seed=2)
            different = next(check.differences(expected, trial.play(seed=1)), None)
        except Exception as error:
            return f"Running {mode} failed ({_cause(error)})"
        return f"Run {mode}, a round differs from the eager one in {different}" if different else ""

    def _use(self, mode: Mode) -> None:
        """Shadow the agent's plain methods with faster ones, or uncover them again."""
        agent = self._agent
        # A replay in host memory is stored and sampled there, while the GPU is still on the round before.
        graphs = (
            ("q_values", "store", "learn")
            if agent.replay.device == agent.device
            else ("q_values", "update_each")
        )
        for owner, name in (*compiler.methods(agent), *((agent, name) for name in (*graphs, "update_each"))):
            vars(owner).pop(name, None)
        if mode.compiled:
            compiler.install(agent)
        if mode.captured and agent.settings.target_network:
            branch = cuda.Branch()
            vars(agent).update(
                update_each=branch.forking(agent.update_each), target_pass=branch.beside(agent.target_pass)
            )
        for name in graphs if mode.captured else ():
            setattr(agent, name, graph.Graph(getattr(agent, name), agent.device))
        self.mode = mode

    def _changed_since(self, frozen: dict[str, object]) -> str:
        now = check.frozen_state(self._agent)
        name = next((name for name in now if now[name] != frozen.get(name)), None)
        return f"A part changes {name}, which is not a tensor that is changed in place" if name else ""


def _cause(error: BaseException) -> str:
    return first_line(getattr(error, "inner_exception", error))[:150] or type(error).__name__
