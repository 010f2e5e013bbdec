"""Making a map in a process of its own, so that neither the keys nor training wait for it."""

import json
import subprocess
import threading
from multiprocessing import Pipe

import msgspec

from dqn_tui.config.fields import STATES
from dqn_tui.config.processes import Process


class Request(msgspec.Struct, frozen=True):
    path: str  # of the weights
    epsilon: float
    game: str | None = None
    states: int = STATES.default
    seed: int = 0
    cores: int = 1
    plugins: tuple[str, ...] = ()  # files that came with --plugin
    plugin_folder: str | None = None  # the run's own copies, if the weights are a run's


class Progress(msgspec.Struct, frozen=True, tag=True):
    activity: str
    fraction: float  # of the whole job


class Failure(msgspec.Struct, frozen=True, tag=True):
    text: str


class Map(msgspec.Struct, frozen=True, tag=True, eq=False):
    """Visited states, placed by a t-SNE of the last hidden layer. Equal only to itself."""

    game: str
    action_names: tuple[str, ...]
    step: int  # of the weights
    points: list[tuple[float, float]]  # in the unit square
    values: list[float]
    views: list[bytes]  # packed


News = Progress | Failure | Map


class Mapper:
    """`news` is always the latest word from the process, which ends when its reader has gone."""

    def __init__(self) -> None:
        self.news: News = Progress("Loading the agent", 0)

    def start(self, request: Request) -> None:
        threading.Thread(target=self._follow, args=(request,), daemon=True).start()

    def _follow(self, request: Request) -> None:
        command = Process.MAPPER.command(json.dumps(msgspec.to_builtins(request)))
        reader, writer = Pipe(duplex=False)
        with reader:
            with writer:
                process = subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, stdout=writer.fileno(), stderr=subprocess.DEVNULL
                )
            try:
                while isinstance(self.news, Progress):
                    self.news = msgspec.msgpack.decode(reader.recv_bytes(), type=News)
            except EOFError, OSError:
                self.news = Failure("The map's process was killed, by a signal or for lack of memory.")
        process.wait()
