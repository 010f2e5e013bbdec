"""When to save, and what to do when the disk refuses."""

import math
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from dqn_tui.devices import transfer
from dqn_tui.dqn.loop import Loop
from dqn_tui.runs.messages import Answer
from dqn_tui.trainer.checkpoint import Checkpoints
from dqn_tui.trainer.evaluations import Evaluations
from dqn_tui.trainer.history import History
from dqn_tui.trainer.state import WeightsCopy

_RETRY_SECONDS = 5


class Snapshotter:
    """Keeps the weights at the planned steps. No resume needs them, so a refused write is not tried again."""

    def __init__(self, checkpoints: Checkpoints, loop: Loop, notify: Callable[[str], None]) -> None:
        self._checkpoints, self._loop, self._notify = checkpoints, loop, notify
        self._steps = checkpoints.plan_snapshots(loop)
        self._writing: deque[tuple[int, Future[None]]] = deque()

    def tend(self, seconds: float) -> None:
        step = self._loop.step
        if self._steps and step >= self._steps[0]:
            self._steps = [later for later in self._steps if later > step]
            copy = WeightsCopy(step, seconds, transfer.copy_out(self._loop.agent.online.state_dict()))
            self._writing.append((step, self._checkpoints.write_snapshot(copy)))
        while self._writing and self._writing[0][1].done():
            step, written = self._writing.popleft()
            try:
                written.result()
            except OSError as error:
                self._notify(f"Cannot keep a snapshot of step {step:,} ({error.strerror}); training goes on.")


class Saver:
    """One write at a time. One that fails is tried again until it succeeds, while training goes on."""

    def __init__(
        self,
        checkpoints: Checkpoints,
        loop: Loop,
        history: History,
        evaluations: Evaluations,
        notify: Callable[[str], None],
    ) -> None:
        self._checkpoints, self._loop, self._history = checkpoints, loop, history
        self._evaluations, self._notify = evaluations, notify
        self._period = loop.settings.checkpoint_period_seconds
        self.saved_step, self.problem = loop.step, ""
        self._best_mean = checkpoints.best_mean()
        self._write_best: Callable[[], Future[None]] | None = None
        self._wanted = self._keep_weights = False
        self._replies: list[Future[Answer]] = []
        self._due, self._retry_at = time.monotonic() + self._period, 0.0
        self._writing: tuple[Future[None], Callable[[OSError | None], None]] | None = None
        self._snapshotter = Snapshotter(checkpoints, loop, notify)

    @property
    def idle(self) -> bool:
        return not (self._wanted or self._write_best or self._writing)

    def request(self, keep_weights: bool = False, reply: Future[Answer] | None = None) -> None:
        self._wanted, self._keep_weights, self._retry_at = True, self._keep_weights or keep_weights, 0
        self._replies += [reply] if reply else []

    def offer_best(self, copy: WeightsCopy, mean: float) -> bool:
        """Keep these weights if they scored better than any before."""
        if mean <= (-math.inf if self._best_mean is None else self._best_mean):
            return False
        self._best_mean, self._write_best = mean, partial(self._checkpoints.write_best, copy, mean)
        return True

    def tend(self) -> None:
        """Call between rounds."""
        self._snapshotter.tend(self._history.seconds)
        if self._writing:
            future, conclude = self._writing
            if not future.done():
                return
            self._writing = None
            try:
                future.result()
            except OSError as error:
                self.report(error)
                conclude(error)
            else:
                conclude(None)
        now = time.monotonic()
        self._wanted |= now >= self._due and self._loop.step > self.saved_step
        if now >= self._retry_at:
            if self._write_best:
                self._start_best(self._write_best)
            elif self._wanted:
                self._start_checkpoint()

    def replace_if_deleted(self) -> None:
        self._wanted |= self.idle and not self._checkpoints.has(self.saved_step)

    def save_now(self) -> None:
        """Wait for a checkpoint of this very step, or until the disk has refused it."""
        reply: Future[Answer] = Future()
        self.request(reply=reply)
        while not reply.done():
            self.tend()
            time.sleep(0.01)

    def report(self, error: OSError) -> None:
        """Say that the disk refused a write, and keep trying a checkpoint until one gets through."""
        if f"({error.strerror})" not in self.problem:
            what = f" {error.filename}" if error.filename else ""
            self.problem = (
                f"Cannot save{what} ({error.strerror}); the run is safe in memory and keeps trying."
            )
            self._notify(self.problem)
        self._wanted = True
        if self._retry_at <= time.monotonic():
            self._retry_at = time.monotonic() + _RETRY_SECONDS

    def _start_best(self, write: Callable[[], Future[None]]) -> None:
        def conclude(error: OSError | None) -> None:
            if error:
                self._write_best = self._write_best or write
                _answer(self._replies, Answer(False, self.problem))

        self._write_best, self._writing = None, (write(), conclude)

    def _start_checkpoint(self) -> None:
        step, keep_weights, replies = self._loop.step, self._keep_weights, self._replies
        self._wanted, self._keep_weights, self._replies = False, False, []
        self._due = time.monotonic() + self._period

        def conclude(error: OSError | None) -> None:
            if error:
                self._keep_weights |= keep_weights
                _answer(replies, Answer(False, self.problem))
                return
            self.saved_step, self.problem = step, ""
            text = f"Saved step {step:,}."
            self._notify(text)
            _answer(replies, Answer(True, text))

        evaluating = [job.copy for job in self._evaluations.unfinished]
        try:
            self._writing = (
                self._checkpoints.save(self._loop, self._history.position(), evaluating, keep_weights),
                conclude,
            )
        except OSError as error:
            self.report(error)
            conclude(error)


def _answer(replies: list[Future[Answer]], answer: Answer) -> None:
    while replies:
        replies.pop().set_result(answer)
