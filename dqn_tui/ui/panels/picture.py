"""A panel that holds a picture, in characters or in the terminal's own pixels."""

import time

from rich.segment import Segment
from textual.geometry import Region, Size

from dqn_tui.render import palette
from dqn_tui.render.blocks import Span
from dqn_tui.render.shrink import Picture
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Line, Panel
from dqn_tui.ui.terminal.answers import Graphics
from dqn_tui.ui.terminal.app import TerminalApp
from dqn_tui.ui.terminal.image import Image


class PicturePanel(Panel):
    """`in_characters` and `in_pixels` give a body for `show`, with the picture in its middle."""

    app: TerminalApp

    def in_characters(self, picture: Picture, rows: list[list[Span]]) -> list[Line]:
        self.remove_image()
        colours = palette.for_terminal(picture.colours, look.depth(self.app.console.color_system))
        spare = self.inner_width - sum(len(run.text) for run in rows[0])
        left, right = Segment(" " * (spare // 2), look.TEXT), Segment(" " * (spare - spare // 2), look.TEXT)
        body = [
            [
                left,
                *(Segment(text, look.style(colours[ink], colours[paper])) for text, ink, paper in runs),
                right,
            ]
            for runs in rows
        ]
        return self.midway(body)

    def in_pixels(self, picture: Picture, cells: Size, graphics: Graphics) -> list[Line]:
        margin = self.area.size - cells
        region = Region(self.area.x + margin.width // 2, self.area.y + margin.height // 2, *cells)
        image = self.app.images.get(self)
        if image and image.fits(picture, region, graphics):
            image.paint(picture)
        else:
            if image and image.graphics != graphics:  # it may have spilled out of its cells
                self.app.start_images_again()
            self.remove_image()
            self.app.images[self] = Image(picture, region, graphics)
            self._shown.clear()
        return []

    def remove_image(self) -> None:
        if self in self.app.images:
            self.app.remove_image(self)
            self._shown.clear()

    @property
    def behind(self) -> bool:
        return super().behind or (self in self.app.images and self.app.images[self].behind)

    def place(self, area: Region) -> None:
        if area != self.area:
            self.remove_image()
        super().place(area)

    def flush(self, allowance: float) -> int:
        spent = super().flush(allowance)
        if image := self.app.images.get(self):
            image.renew(time.monotonic())
            if image.behind and spent < allowance:
                spent += image.flush(allowance - spent)
                # The codes go out with an update, so there must be one. Textual renders every row between
                # those that changed, and the Q-values are below.
                self.refresh(Region(0, self.area.height - 1, 1, 1))
        return spent
