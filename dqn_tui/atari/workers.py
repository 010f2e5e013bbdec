"""Games in processes of their own, each with a spare that is reset beforehand.

In ale-py's vector emulator, a reset takes as long as ten or twenty steps, and every game waits for it. Here
a game that ends hands over to its spare, and is reset in the background to be the next spare.
"""

import mmap
import os
import socket
import subprocess
import tempfile
import weakref
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from dqn_tui.atari.protocol import SCREEN_SIZE, Protocol
from dqn_tui.config.processes import Process
from dqn_tui.text.errors import UserError

RESET, STEP = b"r", b"s"


class Assignment(msgspec.Struct, frozen=True):
    """What one worker is told. `memory` and `link` are descriptors that it inherits."""

    game: str
    protocol: Protocol
    stack: int
    slots: list[int]
    memory: int
    link: int


def slot_type(stack: int) -> np.dtype[np.void]:
    """What is shared for each game."""
    fields = [("stack", "u1", (stack, SCREEN_SIZE, SCREEN_SIZE)), ("seed", "i8"), ("action", "i8")]
    return np.dtype([*fields, ("reward", "i4"), ("lives", "i4"), ("over", "?"), ("cut", "?")], align=True)


def shared_slots(memory: int, stack: int) -> NDArray[np.void]:
    return np.frombuffer(mmap.mmap(memory, 0), slot_type(stack))


class Workers:
    """Has the methods of `AtariVectorEnv` that `Emulator` uses. A worker ends when its link closes."""

    def __init__(self, game: str, protocol: Protocol, stack: int, count: int, processes: int) -> None:
        with tempfile.TemporaryFile(dir="/dev/shm") as file:
            memory = os.dup(file.fileno())
        os.ftruncate(memory, count * slot_type(stack).itemsize)
        slots = shared_slots(memory, stack)
        self._slots = {name: slots[name] for name in slots.dtype.names or ()}
        self._links: list[socket.socket] = []
        self.processes: list[subprocess.Popen[bytes]] = []
        weakref.finalize(self, _close, self._links, self.processes)
        for share in np.array_split(np.arange(count), min(count, processes)):
            ours, theirs = socket.socketpair()
            with theirs:
                assignment = Assignment(game, protocol, stack, share.tolist(), memory, theirs.fileno())
                self.processes.append(
                    subprocess.Popen(
                        Process.EMULATOR.command(msgspec.json.encode(assignment).decode()),
                        stdin=subprocess.DEVNULL,
                        stdout=subprocess.DEVNULL,
                        pass_fds=[memory, theirs.fileno()],
                        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                        start_new_session=True,
                    )
                )
            self._links.append(ours)
        os.close(memory)

    def reset(self, seed: NDArray[np.int64]) -> tuple[NDArray[np.uint8], dict[str, Any]]:
        self._slots["seed"][:] = seed
        self._tell(RESET)
        stacks, *_, info = self.recv()
        return stacks, info

    def send(self, actions: NDArray[np.int64]) -> None:
        self._slots["action"][:] = actions
        self._tell(STEP)

    def recv(self) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        try:
            if not all(link.recv(1) for link in self._links):
                raise ConnectionError
        except ConnectionError:
            raise _lost() from None
        stacks, rewards, over, cut, lives = (
            self._slots[name].copy() for name in ("stack", "reward", "over", "cut", "lives")
        )
        return stacks, rewards, over, cut, {"lives": lives}

    def _tell(self, command: bytes) -> None:
        try:
            for link in self._links:
                link.send(command)
        except ConnectionError:
            raise _lost() from None


def _lost() -> UserError:
    return UserError("An emulator's process was killed, by a signal or for lack of memory; resume the run.")


def _close(links: list[socket.socket], processes: list[subprocess.Popen[bytes]]) -> None:
    for link in links:
        link.close()
    for process in processes:
        process.wait()
