"""The map of a stored agent's states."""

from dqn_tui.runs.mapping import Failure, Mapper, Progress
from dqn_tui.ui import look
from dqn_tui.ui.pages.map import MapPage
from dqn_tui.ui.panels.bars import Heading
from dqn_tui.ui.panels.game import Mode
from dqn_tui.ui.viewer import Viewer


class Embed(Viewer):
    """Closes by itself if the map fails."""

    def __init__(self, game: str, source: str, mapper: Mapper, mode: Mode) -> None:
        page = MapPage()
        page.follow(mapper)
        super().__init__((page,), mode)
        self._game, self._source, self._mapper = game, source, mapper

    def heading(self) -> Heading:
        state = ("MAPPING", look.BLUE) if isinstance(self._mapper.news, Progress) else ("MAP", look.GREEN)
        return Heading(self._game, (self._source,), *state, "t-SNE of the last hidden layer")

    def tick(self) -> None:
        if isinstance(self._mapper.news, Failure):
            self.action_leave()
        super().tick()
