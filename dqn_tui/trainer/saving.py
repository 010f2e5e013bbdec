"""When to save, and what to do when the disk refuses."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future

from dqn_tui.runs.messages import Answer
from dqn_tui.trainer.checkpoint import Checkpoints
from dqn_tui.trainer.history import History
from dqn_tui.trainer.train import Training

_RETRY_SECONDS = 5


class Saver:
    """One write at a time. One that fails is tried again until it succeeds, while training goes on."""

    def __init__(
        self, checkpoints: Checkpoints, training: Training, history: History, notify: Callable[[str], None]
    ) -> None:
        self._checkpoints, self._training, self._history, self._notify = (
            checkpoints,
            training,
            history,
            notify,
        )
        self._period = training.settings.checkpoint_period_seconds
        self.saved_step, self.problem = training.step, ""
        self._best_mean = checkpoints.best_mean()
        self._write_best: Callable[[], Future[None]] | None = None
        self._wanted = self._keep_weights = False
        self._askers: list[Future[Answer]] = []
        self._due, self._retry_at = time.monotonic() + self._period, 0.0
        self._writing: tuple[Future[None], Callable[[OSError | None], None]] | None = None

    @property
    def idle(self) -> bool:
        return not (self._wanted or self._write_best or self._writing)

    def request(self, keep_weights: bool = False, asker: Future[Answer] | None = None) -> None:
        self._wanted, self._keep_weights, self._retry_at = True, self._keep_weights or keep_weights, 0
        self._askers += [asker] if asker else []

    def offer_best(self, mean: float) -> bool:
        """Keep the present weights if they scored better than any before."""
        if mean <= (-math.inf if self._best_mean is None else self._best_mean):
            return False
        self._best_mean, self._write_best = mean, self._checkpoints.best_writer(self._training, mean)
        return True

    def tend(self) -> None:
        """Call between rounds."""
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
        self._wanted |= now >= self._due and self._training.step > self.saved_step
        if now >= self._retry_at:
            if self._write_best:
                self._start_best(self._write_best)
            elif self._wanted:
                self._start_checkpoint()

    def report(self, error: OSError) -> None:
        """Say that the disk refused a write, and keep trying a checkpoint until one gets through."""
        problem = f"Cannot save ({error.strerror}); the run is safe in memory and keeps trying."
        if problem != self.problem:
            self.problem = problem
            self._notify(problem)
        self._wanted = True
        if self._retry_at <= time.monotonic():
            self._retry_at = time.monotonic() + _RETRY_SECONDS

    def _start_best(self, write: Callable[[], Future[None]]) -> None:
        def conclude(error: OSError | None) -> None:
            if error:
                self._write_best = self._write_best or write
                _answer(self._askers, Answer(False, self.problem))

        self._write_best, self._writing = None, (write(), conclude)

    def _start_checkpoint(self) -> None:
        step, keep_weights, askers = self._training.step, self._keep_weights, self._askers
        self._wanted, self._keep_weights, self._askers = False, False, []
        self._due = time.monotonic() + self._period

        def conclude(error: OSError | None) -> None:
            if error:
                self._keep_weights |= keep_weights
                _answer(askers, Answer(False, self.problem))
                return
            self.saved_step, self.problem = step, ""
            text = f"Saved step {step:,}."
            self._notify(text)
            _answer(askers, Answer(True, text))

        try:
            self._writing = (
                self._checkpoints.save(self._training, self._history.place(), keep_weights),
                conclude,
            )
        except OSError as error:
            self.report(error)
            conclude(error)


def _answer(askers: list[Future[Answer]], answer: Answer) -> None:
    while askers:
        askers.pop().set_result(answer)
