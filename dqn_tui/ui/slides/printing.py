"""The pages as text, for a file or a pipe."""

from collections.abc import Iterator

from rich.segment import Segment

from dqn_tui.ui.canvas import Line
from dqn_tui.ui.slides import deck, pictures
from dqn_tui.ui.slides.deck import Deck
from dqn_tui.ui.slides.pen import Pen

_WIDTH, _ARITHMETIC_WIDTH, _FIGURE_WIDTH, _FIGURE_HEIGHT = 78, 48, 64, 20


def _lines(pages: Deck, pen: Pen) -> Iterator[Line]:
    yield from pen.paragraph(f"{pages.agent.settings.game}: {pages.source}", _WIDTH)
    for index, name in enumerate(deck.NAMES):
        if not pages.slide(index):
            pages.update.result()
        slide = pages.slide(index)
        assert slide
        yield from ([], [Segment(f"== {index}. {name} ".ljust(_WIDTH, "="))], [])
        yield from deck.reasons(slide, pen, _WIDTH)
        yield from ([], *deck.arithmetic(slide, pen, _ARITHMETIC_WIDTH))
        yield from deck.remarks(slide, pen, _WIDTH)
        yield from ([], *pen.paragraph(f"The code: {slide.code}", _WIDTH))
        yield from ([], *pen.paragraph(slide.note, _WIDTH)) if slide.note else ()
        for figure in slide.figures:
            if figure.only != "large":
                title = f"{figure.title} ({figure.caption}):" if figure.caption else f"{figure.title}:"
                yield from ([], *pen.paragraph(title, _WIDTH))
                yield from pictures.drawn(figure, pen, _FIGURE_WIDTH, _FIGURE_HEIGHT)


def show(pages: Deck, symbols: bool) -> None:
    for line in _lines(pages, Pen(plain=True, symbols=symbols)):
        print("".join(segment.text for segment in line).rstrip())
