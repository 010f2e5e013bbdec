"""All the canvases of a viewer together: the bars, the dialog, and the panels of the page on show."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from textual.geometry import Region, Size

from dqn_tui.runs.messages import Notice
from dqn_tui.ui import layout
from dqn_tui.ui.canvas import Canvas
from dqn_tui.ui.pages.page import Hints, Page
from dqn_tui.ui.panels.bars import Header, Heading, KeyBar, News, NoticeBar
from dqn_tui.ui.panels.dialog import Dialog, DialogText
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.terminal.answers import Graphics


class Scene(NamedTuple):
    """What is to be on screen, besides the page's own content."""

    size: Size
    mode: Mode
    plain: bool  # seven-bit characters around the picture
    heading: Heading
    news: News
    notice: Notice | None  # the viewer's own
    keys: Hints
    dialog: DialogText | None
    graphics: Graphics | None = None


class Board:
    def __init__(self, pages: Sequence[Page]) -> None:
        self._header, self._notices, self._keys, self._dialog = Header(), NoticeBar(), KeyBar(), Dialog()
        self._urgent: list[Canvas] = [self._header, self._notices, self._keys, self._dialog]
        self._paced = [panel for page in pages for panel in page.panels]
        self.canvases = [*self._urgent, *self._paced]

    def draw(self, page: Page, scene: Scene, now: float) -> None:
        """Paint whichever canvases have something new."""
        frame = layout.frame(*scene.size)
        areas = dict(zip(page.panels, page.arrange(frame.body), strict=True))
        areas |= {self._header: frame.header, self._notices: frame.notices, self._keys: frame.keys}
        for canvas in self.canvases:
            canvas.plain, canvas.graphics = scene.plain, scene.graphics
            if canvas is not self._dialog:
                canvas.place(areas.get(canvas, Region()))
        self._dialog.draw(scene.dialog, scene.size)
        self._header.draw(scene.heading)
        self._notices.draw(scene.news, scene.notice, math.ceil(now))
        self._keys.draw(scene.keys)
        page.draw(scene.mode, now)

    def flush(self, allowance: float) -> int:
        """Send the bars and dialogs at once, and of the rest what `allowance` bytes permit, in turn."""
        spent = sum(canvas.flush(math.inf) for canvas in self._urgent)
        for canvas in list(self._paced):
            if spent >= allowance:
                break
            spent += canvas.flush(allowance - spent)
            if not canvas.behind:
                self._paced.remove(canvas)
                self._paced.append(canvas)
        return spent
