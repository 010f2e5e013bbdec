"""The panels of an explanation's page."""

from collections.abc import Callable, Sequence

import numpy as np
from rich.segment import Segment

from dqn_tui.runs.messages import View
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Canvas, Line, Panel, on_change, width_of
from dqn_tui.ui.panels.game import GamePanel, Mode
from dqn_tui.ui.slides import deck, pictures
from dqn_tui.ui.slides.pen import Pen
from dqn_tui.ui.slides.slide import Figure, Slide

type Writer = Callable[[Slide, Pen, int], list[Line]]
_MARGIN = Segment(" ", look.TEXT)


def _caption(pen: Pen, text: str) -> Line | None:
    return [Segment(pen.spell(text), look.QUIET)] if text else None


class Reasons(Canvas):
    @on_change
    def draw(self, slide: Slide, pen: Pen) -> None:
        lines = deck.reasons(slide, pen, self.area.width - 2)
        lines += [[]] * (self.area.height - len(lines))
        self.paint([self.fitted([_MARGIN, *line], self.area.width) for line in lines])


class WordsPanel(Panel):
    """It scrolls, if its words do not all fit."""

    most_scroll = 0

    @on_change
    def draw(self, title: str, slide: Slide, writers: tuple[Writer, ...], pen: Pen, scroll: int) -> None:
        lines = [line for write in writers for line in write(slide, pen, self.inner_width - 2)]
        lines = lines[1:] if lines and not lines[0] else lines
        self.most_scroll = max(0, len(lines) - self.inner_height)
        scroll = min(scroll, self.most_scroll)
        more = "↓ more" if scroll < self.most_scroll else "↑ back" if scroll else ""
        caption = [Segment(pen.spell(more), look.BLUE + look.STRONG)] if more else None
        self.show(
            title,
            [[Segment(slide.code, look.QUIET)]] if deck.arithmetic in writers else [],
            [[_MARGIN, *line] for line in lines[scroll:]],
            caption,
        )


class FigurePanel(Panel):
    @on_change
    def draw(self, figure: Figure, count: str, pen: Pen) -> None:
        lines = pictures.drawn(figure, pen, self.inner_width, self.inner_height)
        margin = Segment(" " * ((self.inner_width - max(map(width_of, lines), default=0)) // 2), look.TEXT)
        body = self.midway([[margin, *line] for line in lines])
        self.show(pen.spell(figure.title), [count] if count else [], body, _caption(pen, figure.caption))


class ScreenPanel(GamePanel):
    """The game's own panel, for whatever it can draw in this terminal, under a figure's title."""

    _shown_figure: tuple[Figure, str, Pen] | None = None

    def draw_figure(self, figure: Figure, count: str, pen: Pen, mode: Mode) -> None:
        screen = figure.content
        assert isinstance(screen, np.ndarray)
        if self._shown_figure != (figure, count, pen):
            self._shown_figure, self.last_call = (figure, count, pen), None
            pixels = screen.tobytes()
            self._view = View(
                screens=pixels,
                network_input=pixels,
                action_names=(),
                q_values=(),
                action=0,
                random=False,
                score=0,
                lives=0,
                length=0,
            )
        self.draw(self._view, "network" if screen.ndim == 2 else mode)

    def show(
        self,
        name: str,
        facts: Sequence[Line | str],
        body: Sequence[Line],
        caption: Line | None = None,
        exact: bool = False,
    ) -> None:
        assert self._shown_figure
        figure, count, pen = self._shown_figure
        super().show(
            pen.spell(figure.title), [count] if count else [], body, _caption(pen, figure.caption), exact
        )
