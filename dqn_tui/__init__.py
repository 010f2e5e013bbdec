"""Watch the DQN of Mnih et al. (2015) learn to play Atari in your terminal."""

import importlib
from typing import TYPE_CHECKING

from dqn_tui.config.version import VERSION

if TYPE_CHECKING:
    from dqn_tui.api import history, load_agent, train
    from dqn_tui.text.errors import UserError

__all__ = ["UserError", "history", "load_agent", "train"]
__version__ = VERSION


def __getattr__(name: str) -> object:
    """On first use, because every command imports this package."""
    if name in __all__:
        return getattr(importlib.import_module("dqn_tui.api"), name)
    raise AttributeError(f"module 'dqn_tui' has no attribute {name!r}")
