"""The process that `Workers` starts: a few games, each with a spare."""

import contextlib
import os
import socket
import sys
from typing import Any, NoReturn

import msgspec
import numpy as np
from numpy.typing import NDArray

from dqn_tui.atari import emulator, workers
from dqn_tui.config import processes

_NO_ACTION = np.zeros(1, np.int64)


class Game:
    """Two emulators that take turns at one slot."""

    def __init__(self, assignment: workers.Assignment, slot: NDArray[np.void]) -> None:
        self._slot = {name: slot[name] for name in slot.dtype.names or ()}
        self._playing, self._spare = (
            emulator.native(assignment.game, assignment.protocol, assignment.stack) for _ in range(2)
        )
        self._first_of_spare: Any = ()  # None while the spare is being reset
        self._ended = False

    def reset(self) -> None:
        if self._first_of_spare is None:
            self._spare.recv()
        seeds = np.random.default_rng(int(self._slot["seed"][0])).integers(1, 2**31, (2, 1))
        firsts = [env.reset(seed=seed) for env, seed in zip((self._playing, self._spare), seeds, strict=True)]
        first, self._first_of_spare = ((stack, 0, False, False, info) for stack, info in firsts)
        self._write(*first)

    def step(self) -> None:
        if not self._ended:
            self._write(*self._playing.step(self._slot["action"].copy()))
            return
        self._playing.send(_NO_ACTION)  # after the end of a game, a step is a reset, in ale-py's own thread
        self._write(*self._first_of_spare or self._spare.recv())
        self._playing, self._spare, self._first_of_spare = self._spare, self._playing, None

    def _write(self, stack: Any, reward: Any, over: Any, cut: Any, info: dict[str, Any]) -> None:
        slot = self._slot
        slot["stack"][:], slot["reward"][:], slot["lives"][:] = stack, reward, info["lives"]
        slot["over"][:], slot["cut"][:] = over, cut
        self._ended = bool(over or cut)


def main() -> NoReturn:
    processes.ignore_signals()
    assignment = msgspec.json.decode(sys.argv[1], type=workers.Assignment)
    slots = workers.shared_slots(assignment.memory, assignment.stack)
    link = socket.socket(fileno=assignment.link)
    games = [Game(assignment, slots[index : index + 1]) for index in assignment.slots]
    with contextlib.suppress(ConnectionError):
        while command := link.recv(1):
            for game in games:
                game.reset() if command == workers.RESET else game.step()
            link.send(command)
    os._exit(0)


if __name__ == "__main__":
    main()
