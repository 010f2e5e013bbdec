"""Commands on their way to a trainer, so that a second press acts on what the first will have done."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait

from dqn_tui.runs.messages import Command, State
from dqn_tui.text.errors import UserError
from dqn_tui.ui.feed import Feed

_STATUS_SECONDS = 0.1  # from an answer to the status that shows the change


class CommandQueue:
    """Sends commands in order. Its properties give the run's state once they have all arrived."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._pending: list[Command] = []
        self._last_sent: Future[None] | None = None

    @property
    def paused(self) -> bool:
        return self._soon("pause", ("unpause", "evaluate", "train"), self._feed.status.state is State.PAUSED)

    @property
    def evaluating(self) -> bool:
        return self._soon("evaluate", ("train",), bool(self._feed.status.evaluation))

    @property
    def speed(self) -> float:
        return [self._feed.status.playback_speed, *(c.value for c in self._pending if c.verb == "speed")][-1]

    def _soon(self, on: str, off: tuple[str, ...], now: bool) -> bool:
        verbs = [command.verb for command in self._pending if command.verb in (on, *off)]
        return verbs[-1] == on if verbs else now

    def settle(self, seconds: float | None = None) -> bool:
        """Wait until the commands that change the run's state have been carried out, and say if they have."""
        if self._last_sent and wait([self._last_sent], seconds).not_done:
            return False
        time.sleep(_STATUS_SECONDS if self._pending else 0)
        return True

    def send(self, command: Command, answered: Callable[[str], None]) -> None:
        """Returns at once. `answered` is called from another thread."""
        before, sent = self._last_sent, Future[None]()
        if command.verb not in ("save", "checkpoint", "stop"):  # nothing waits for those that need the disk
            self._last_sent = sent

        def deliver() -> None:
            if before:
                before.result()
            try:
                text = self._feed.send(command)
            except UserError as error:
                text = str(error)
            sent.set_result(None)
            answered(text)
            time.sleep(_STATUS_SECONDS)
            self._pending.remove(command)

        self._pending.append(command)
        threading.Thread(target=deliver, daemon=True).start()
