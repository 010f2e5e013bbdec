"""Making an emulator takes 0.1 s, so a test is lent one that an earlier test has dropped.

Nothing carries over, since every use begins with a seeded reset, which loads the game anew.
"""

import weakref
from collections import defaultdict

from dqn_tui.atari import console

_GAMES = ("Breakout", "SpaceInvaders", "Pong")
_make, spare = console.make, defaultdict(list)


class _Lent:
    def __init__(self, env):
        self._env = env

    def __getattr__(self, name):
        return getattr(self._env, name)


def make(game, *arguments, **view):
    if game not in _GAMES:
        return _make(game, *arguments, **view)
    stock = spare[(console.rom(game), *arguments, *view.items())]
    env = stock.pop() if stock else _make(game, *arguments, **view)
    weakref.finalize(lent := _Lent(env), stock.append, env).atexit = False
    return lent
