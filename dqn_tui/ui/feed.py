"""The newest of everything that the dashboard shows, kept so by threads that may wait on a slow trainer."""

import time
from collections.abc import Callable

from dqn_tui.atari.protocol import Protocol
from dqn_tui.config.settings import Settings
from dqn_tui.runs import lineage, link, metrics
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import Command
from dqn_tui.ui.curves import Curves
from dqn_tui.ui.recording import Recorder

_HISTORY_SECONDS = 1


class Feed:
    """Every attribute is replaced whole and never changed, so the dashboard reads them without a lock."""

    def __init__(self, run: Run, settings: Settings) -> None:
        self.run = run
        self.status = run.status()
        self.recorder = Recorder(Protocol.of(settings, settings.max_game_frames).steps_per_second)
        self.curves = self._no_curves = Curves(origin=lineage.origin(run))

    def send(self, command: Command) -> str:
        return link.send(self.run, command)

    def follow_trainer(self, cancelled: Callable[[], bool]) -> None:
        follower = link.Follower(self.run, pictures=True)
        while not cancelled():
            latest = follower.next()
            self.status = latest.status
            if latest.view:
                self.recorder.add(latest.view)
        follower.close()

    def follow_history(self, cancelled: Callable[[], bool]) -> None:
        era, due = None, 0.0
        while not cancelled():
            if era != (era := metrics.era(self.status)):
                reader, curves, due = metrics.Reader(self.run), self._no_curves, 0
            if time.monotonic() >= due:
                due = time.monotonic() + _HISTORY_SECONDS
                rows = reader.new_rows()
                self.curves = curves = curves.extended(rows) if rows else curves
                del rows
            time.sleep(0.1)
