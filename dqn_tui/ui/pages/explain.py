"""The explanation on the screen. A small terminal shows a page's figures one by one, and a large one all."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from textual.geometry import Region

from dqn_tui.ui import look
from dqn_tui.ui.canvas import Canvas, Panel, on_change
from dqn_tui.ui.pages.page import Page
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.panels.slide import FigurePanel, Reasons, ScreenPanel, WordsPanel
from dqn_tui.ui.slides import deck
from dqn_tui.ui.slides.deck import NAMES, Deck
from dqn_tui.ui.slides.pen import Pen
from dqn_tui.ui.slides.slide import Figure

_LARGE_WIDTH, _LARGE_HEIGHT = 136, 35  # of the body
_MOST_FIGURES = 5
_WORDS_WIDTH, _OUTLINE_WIDTH = 40, 46
_FORWARD, _BACK = ("right", "space", "enter", "l"), ("left", "backspace", "h")
_SYMBOLS = {
    "x, φ": "a screen; the state, which is the last few",
    "a, r, φ′": "the action, its reward, and the next state",
    "θ, θ⁻": "the network's weights, and their frozen copy",
    "Q": "the discounted reward that is expected of an action",
    "γ, ε": "the discount, and the chance of a random action",
    "D, y, δ": "the replay memory, the target, and the TD error",
}


class _Waiting(Panel):
    @on_change
    def draw(self) -> None:
        self.show("Learning", [], self.message("The update is still being worked out…"))


class ExplainPage(Page):
    hints = (("→", "Next"), ("←", "Back"), ("0-9", "Page"), ("↑ ↓", "Scroll"))
    keys = (
        ("→ or space", "the next figure or page"),
        ("←", "the one before"),
        ("0 to 9", "go to a page; page up and page down turn one"),
        ("↑ ↓", "scroll the words"),
    )

    def __init__(self, pages: Deck) -> None:
        self.deck, self.index = pages, 0
        self._figure_index, self._scroll, self._large = 0, 0, False
        self._reasons, self._waiting, self._outline = Reasons(), _Waiting(), FigurePanel()
        self._numbers, self._remarks = WordsPanel(), WordsPanel()
        self._drawings = [FigurePanel() for _ in range(_MOST_FIGURES)]
        self._screens = [ScreenPanel() for _ in range(_MOST_FIGURES)]
        self._outlines = [Figure("The paper's loop", partial(deck.outline, i)) for i in range(len(NAMES))]
        words = (self._reasons, self._waiting, self._outline, self._numbers, self._remarks)
        self.panels = (*words, *self._drawings, *self._screens)

    @property
    def _pen(self) -> Pen:
        plain = self._reasons.plain
        return Pen(plain, not plain, look.depth(self._reasons.app.console.color_system))

    def _figures(self) -> list[Figure]:
        slide, other = self.deck.slide(self.index), "small" if self._large else "large"
        return [figure for figure in slide.figures if figure.only != other] if slide else []

    def _on_show(self) -> list[tuple[Figure, FigurePanel | ScreenPanel]]:
        figures = self._figures()
        figures = figures if self._large else figures[: self._figure_index + 1][-1:]
        panels = zip(self._drawings, self._screens, strict=True)
        return [
            (figure, pair[self._is_for_game_panel(figure)])
            for figure, pair in zip(figures, panels, strict=False)
        ]

    def _is_for_game_panel(self, figure: Figure) -> bool:
        """That has no grey screens in plain characters."""
        return isinstance(figure.content, np.ndarray) and (figure.content.ndim > 2 or not self._pen.plain)

    def arrange(self, body: Region) -> Sequence[Region]:
        self._large = body.width >= _LARGE_WIDTH and body.height >= _LARGE_HEIGHT
        areas: dict[Canvas, Region] = {self._waiting: body}
        if slide := self.deck.slide(self.index):
            rows = len(deck.reasons(slide, self._pen, body.width - 2))
            top, rest = body.split_horizontal(rows + 2 if self._large else max(4, rows))
            areas = {self._reasons: top.shrink((1, 0, 1, 0)) if self._large else top}
            if self._large:
                figures, words = rest.split_horizontal(-max(13, rest.height // 3))
                words, areas[self._outline] = words.split_vertical(-_OUTLINE_WIDTH)
                areas[self._numbers], areas[self._remarks] = words.split_vertical(
                    max(_WORDS_WIDTH, words.width * 3 // 8)
                )
            else:
                figures, areas[self._numbers] = rest.split_vertical(-max(_WORDS_WIDTH, rest.width * 2 // 5))
            shown = self._on_show()
            unit = figures.width / sum(figure.share for figure, _ in shown)
            for figure, panel in shown[:-1]:  # equal shares get equal widths, so that pictures compare
                areas[panel], figures = figures.split_vertical(int(unit * figure.share))
            areas[shown[-1][1]] = figures
        return [areas.get(panel, Region()) for panel in self.panels]

    def draw(self, mode: Mode, now: float) -> None:
        slide, pen = self.deck.slide(self.index), self._pen
        self.terms = tuple((pen.spell(symbols), meaning) for symbols, meaning in _SYMBOLS.items())
        if self._waiting.area or not slide:
            self._waiting.draw()
            return
        self._reasons.draw(slide, pen)
        if self._large:
            self._numbers.draw("Numbers", slide, (deck.arithmetic,), pen, self._scroll)
            self._remarks.draw("In words", slide, (deck.remarks,), pen, self._scroll)
            self._outline.draw(self._outlines[self.index], "", pen)
        else:
            self._numbers.draw("Numbers", slide, (deck.arithmetic, deck.remarks), pen, self._scroll)
        figures = self._figures()
        for figure, panel in self._on_show():
            count = "" if self._large or len(figures) == 1 else f"{figures.index(figure) + 1}/{len(figures)}"
            if isinstance(panel, ScreenPanel):
                panel.draw_figure(figure, count, pen, mode)
            else:
                panel.draw(figure, count, pen)

    def _last_figure(self) -> int:
        return 0 if self._large else max(0, len(self._figures()) - 1)

    def _turn_to(self, index: int) -> bool:
        if 0 <= index < len(NAMES):
            self.index, self._figure_index, self._scroll = index, 0, 0
        return self.index == index

    def press(self, key: str) -> bool:
        self._figure_index = min(self._figure_index, self._last_figure())
        jumps = {"pagedown": self.index + 1, "pageup": self.index - 1, "home": 0, "end": len(NAMES) - 1}
        jumps |= {str(index): index for index in range(len(NAMES))}
        if key in jumps:
            self._turn_to(jumps[key])
        elif key in _FORWARD and self._figure_index < self._last_figure():
            self._figure_index += 1
        elif key in _FORWARD:
            self._turn_to(self.index + 1)
        elif key in _BACK and self._figure_index:
            self._figure_index -= 1
        elif key in _BACK:
            self._figure_index = self._last_figure() if self._turn_to(self.index - 1) else 0
        elif key in ("up", "down"):
            most = max(
                panel.most_scroll
                for panel in (self._numbers, self._remarks)
                if panel.area or panel is self._numbers
            )
            self._scroll = min(most, max(0, self._scroll + (3 if key == "down" else -3)))
        else:
            return False
        return True
