"""One real update, a page at a time."""

from dqn_tui.ui import look
from dqn_tui.ui.pages.explain import ExplainPage
from dqn_tui.ui.panels.bars import Heading, News
from dqn_tui.ui.panels.dialog import Table
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.slides.deck import NAMES, Deck
from dqn_tui.ui.viewer import Viewer


class Explain(Viewer):
    """Closes by itself if the update fails."""

    def __init__(self, deck: Deck, mode: Mode) -> None:
        self._deck, self._slides = deck, ExplainPage(deck)
        super().__init__((self._slides,), mode)

    def heading(self) -> Heading:
        agent, index = self._deck.agent, self._slides.index
        details = (self._deck.source, agent.settings.preset)
        return Heading(
            agent.settings.game, details, NAMES[index].upper(), look.BLUE, f"page {index} of {len(NAMES) - 1}"
        )

    def news(self) -> News:
        slide = self._deck.slide(self._slides.index)
        return News(caveat=slide.note if slide else "")

    def modes(self) -> list[Mode]:
        """What the network sees has pages of its own."""
        return [mode for mode in super().modes() if mode != "network"]

    def help_keys(self) -> Table:
        return (*self.page.keys, ("r", "another way to draw the pictures"))

    def tick(self) -> None:
        if not self.leaving and self._deck.update.done() and self._deck.update.exception():
            self.action_leave()
        super().tick()
