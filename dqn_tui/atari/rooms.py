"""Which rooms of Montezuma's Revenge a game has been in."""

import ale_py

from dqn_tui.atari import console
from dqn_tui.atari.protocol import Protocol

GAME = "MontezumaRevenge"
_ROOM_ADDRESS = 3  # in the console's RAM


class Rooms:
    """Plays the same frames as a vector emulator, which does not give out its RAM.

    `reached` has the numbers of the rooms, 0 to 23, over all the games so far. The current room is last.
    """

    def __init__(self, protocol: Protocol, seed: int) -> None:
        self._ale = ale_py.ALEInterface()
        self._ale.setInt("random_seed", seed)
        self._ale.setFloat("repeat_action_probability", protocol.sticky_actions)
        self._ale.loadROM(str(console.rom(GAME)))
        self._actions = self._ale.getLegalActionSet()  # which are also this game's minimal ones
        self.reached: tuple[int, ...] = ()

    def new_game(self, noops: int) -> None:
        self._ale.reset_game()
        for _ in range(noops):
            self._ale.act(ale_py.Action.NOOP)
        self._look()

    def play_frame(self, action: int) -> None:
        self._ale.act(self._actions[action])
        self._look()

    def _look(self) -> None:
        room = int(self._ale.getRAM()[_ROOM_ADDRESS])
        self.reached = (*(other for other in self.reached if other != room), room)
