"""What every page has."""

import abc
from collections.abc import Sequence

from textual.geometry import Offset, Region

from dqn_tui.ui.canvas import Canvas
from dqn_tui.ui.panels.dialog import Table
from dqn_tui.ui.panels.game import Mode

Hints = tuple[tuple[str, str], ...]


class Page(abc.ABC):
    panels: Sequence[Canvas]
    hints: Hints = ()  # for the key bar
    keys: Table = ()  # for the help, as is the next
    terms: Table = ()
    uses_mouse = False

    @abc.abstractmethod
    def arrange(self, body: Region) -> Sequence[Region]:
        """An area for each panel."""

    @abc.abstractmethod
    def draw(self, mode: Mode, now: float) -> None: ...

    def press(self, key: str) -> bool:
        """Act on a key, if it is this page's, and say whether it was."""
        return False

    def point(self, cell: Offset) -> None:  # noqa: B027
        """The mouse is over this cell of the screen."""
