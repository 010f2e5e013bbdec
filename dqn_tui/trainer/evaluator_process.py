"""The process that `Evaluations` starts. Its input is a socket, and it ends when that closes."""

import contextlib
import os
import select
import threading
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

import msgspec
import safetensors.numpy

from dqn_tui.agents import evaluate, networks
from dqn_tui.atari.scores import Games
from dqn_tui.config import importing, plugins, processes
from dqn_tui.config.streams import Stream
from dqn_tui.runs.weights import Weights
from dqn_tui.text.errors import explain
from dqn_tui.trainer.evaluations import Request

_NICENESS = 5


class Server:
    """Keeps its emulators from one evaluation to the next."""

    def __init__(self, first: Request) -> None:
        settings = first.settings
        if first.low_priority:
            os.nice(_NICENESS)
        # A CPU that lacks bfloat16 is very slow in it, even if the run's GPU has it.
        self._host = evaluate.prepare(
            "cpu", "float32" if settings.precision == "float32" else "auto", first.cores
        )
        importing.load(plugins.copies(Path(os.fsdecode(first.plugin_folder)), settings.plugins))
        self._evaluator = evaluate.Evaluator(
            settings.game, first.header.protocol, settings.frame_stack, first.cores
        )

    def play(self, request: Request, tensors: bytes) -> Iterator[Games]:
        """The games so far, as each game ends."""
        settings, weights = request.settings, Weights(request.header, safetensors.numpy.load(tensors))
        network, told = networks.for_evaluation(weights, dtype=self._host.dtype), Games()
        entropy = Stream.EVALUATION.entropy(settings.seed, request.header.step)
        for games in self._evaluator.play(network, settings.eval_episodes, settings.eval_epsilon, entropy):
            if games != told:
                told = games
                yield games


def _exit_when_abandoned() -> None:
    poller = select.poll()
    poller.register(0, select.POLLHUP)
    poller.poll()
    os._exit(0)


def main() -> NoReturn:
    processes.ignore_signals()
    threading.Thread(target=_exit_when_abandoned, daemon=True).start()
    link, server = Connection(0), None
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            request, tensors = msgspec.msgpack.decode(link.recv_bytes(), type=Request), link.recv_bytes()
            try:
                server = server or Server(request)
                for games in server.play(request, tensors):
                    link.send_bytes(msgspec.msgpack.encode(games))
            except Exception as error:
                link.send_bytes(msgspec.msgpack.encode(explain(error)))
    os._exit(0)


if __name__ == "__main__":
    main()
