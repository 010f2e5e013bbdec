"""Evaluations beside training, each on a copy of the weights, in processes of their own on the CPU."""

import socket
import subprocess
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Connection

import msgspec
import safetensors.numpy

from dqn_tui.atari.scores import Games
from dqn_tui.config.processes import Process
from dqn_tui.config.settings import Settings
from dqn_tui.devices.hardware import Hardware
from dqn_tui.runs import weights
from dqn_tui.runs.directory import Run
from dqn_tui.text.errors import UserError
from dqn_tui.trainer import state
from dqn_tui.trainer.state import WeightsCopy

_CORES_EACH = 4
_MOST_AT_ONCE = 3
_MOST_QUEUED = 2  # besides those being played; past that, training waits


class Request(msgspec.Struct, frozen=True):
    """The tensors follow it. It is answered with the games so far as each ends, or with a sentence."""

    settings: Settings
    header: weights.Header
    plugin_folder: bytes
    cores: int
    low_priority: bool


class Job:
    """One evaluation. `games` is replaced as they end."""

    done: Future[None]

    def __init__(self, copy: WeightsCopy) -> None:
        self.copy = copy
        self.games = Games()


class Evaluations:
    def __init__(self, run: Run, settings: Settings, actions: int, hardware: Hardware) -> None:
        self._run, self._settings, self._actions, self._hardware = run, settings, actions, hardware
        # A GPU can reach the next evaluation before this one is over.
        self._at_once = (
            max(1, min(hardware.cores // (2 * _CORES_EACH), _MOST_AT_ONCE)) if hardware.on_gpu else 1
        )
        self._threads, self._own = ThreadPoolExecutor(self._at_once, "evaluation"), threading.local()
        self._processes: list[subprocess.Popen[bytes]] = []
        self._closed, self._starting = False, threading.Lock()
        self.unfinished: deque[Job] = deque()

    @property
    def full(self) -> bool:
        return len(self.unfinished) >= self._at_once + _MOST_QUEUED

    def begin(self, copy: WeightsCopy) -> Job:
        job = Job(copy)
        job.done = self._threads.submit(self._play, job)
        self.unfinished.append(job)
        return job

    def finished(self) -> Iterator[Job]:
        """Those that have ended since the last call, in the order in which they began."""
        while self.unfinished and self.unfinished[0].done.done():
            yield self.unfinished.popleft()

    def close(self) -> None:
        """Those that are unfinished stay so, for a checkpoint to keep."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._starting:
            self._closed = True
        for process in self._processes:
            process.kill()
            process.wait()

    def _play(self, job: Job) -> None:
        arrays, hardware = job.copy.arrays(), self._hardware
        state.check_finite(arrays)
        header = weights.header_for(self._settings, self._actions, job.copy.step, job.copy.seconds, None)
        cores = min(hardware.cores, _CORES_EACH) if hardware.on_gpu else hardware.cores
        request = Request(
            self._settings, header, bytes(self._run.plugins), cores, low_priority=hardware.on_gpu
        )
        tensors = safetensors.numpy.save({name: array.copy(order="C") for name, array in arrays.items()})
        for _ in range(2):
            link: Connection = getattr(self._own, "link", None) or self._start_process()
            try:
                link.send_bytes(msgspec.msgpack.encode(request))
                link.send_bytes(tensors)
                while len(job.games.scores) < self._settings.eval_episodes:
                    answer = msgspec.msgpack.decode(link.recv_bytes(), type=Games | str)
                    if isinstance(answer, str):
                        raise UserError(answer)
                    job.games = answer
                return
            except EOFError, OSError:
                self._own.link = None
        raise UserError("Its process was killed twice, by a signal or for lack of memory.")

    def _start_process(self) -> Connection:
        ours, theirs = socket.socketpair()
        with self._starting, ours, theirs:
            if self._closed:
                raise UserError("The trainer is stopping.")
            command, quiet = Process.EVALUATOR.command(), subprocess.DEVNULL
            self._processes.append(
                subprocess.Popen(command, stdin=theirs.fileno(), stdout=quiet, start_new_session=True)
            )
            self._own.link = link = Connection(ours.detach())
        return link
