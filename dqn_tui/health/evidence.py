"""What the checks need of a run's history. It is kept up to date row by row."""

from array import array
from collections import defaultdict, deque
from collections.abc import Iterable
from statistics import median

from dqn_tui.config.settings import Settings
from dqn_tui.health.games import Games
from dqn_tui.runs import metrics
from dqn_tui.runs.directory import Run
from dqn_tui.runs.scalars import DIAGNOSTICS, is_measurement

_KEPT, _FEWEST = 15, 3  # measurements of each kind; one alone is too noisy to judge by
_LEAST_PATIENCE = 100_000


class Evidence:
    def __init__(self, run: Run, settings: Settings) -> None:
        self.run, self.settings, self.games = run, settings, Games(settings)
        self.step = self.updates = 0
        self.q_steps, self.q_values = array("d"), array("d")  # average Q, and the predicted values
        self.diverged = False  # the trainer has stopped for that, which leaves no row
        self._rows_not_finite = 0
        self.measured: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_KEPT))

    def add(self, rows: Iterable[metrics.Row]) -> None:
        for row in rows:
            self.step = max(self.step, row.step)
            if isinstance(row, metrics.Train):
                self._add_train(row)
            else:
                self.games.add(row)

    def _add_train(self, row: metrics.Train) -> None:
        if row.updates > self.updates:  # a value that is not finite is stored as null
            missing = row.loss is None or row.average_q is None
            self._rows_not_finite = self._rows_not_finite + 1 if missing else 0
        self.updates = row.updates
        for value in (row.average_q, row.scalars.get(DIAGNOSTICS + "predicted_value")):
            if value is not None:
                self.q_steps.append(row.step)
                self.q_values.append(value)
        for name, value in row.scalars.items():
            if is_measurement(name):
                self.measured[name].append(value)

    def typical(self, name: str) -> float | None:
        """The median of a scalar's recent measurements, if there are enough."""
        return median(values) if len(values := self.measured.get(name, ())) >= _FEWEST else None

    @property
    def not_finite(self) -> bool:
        return self.diverged or self._rows_not_finite >= _FEWEST

    @property
    def patience(self) -> int:
        """The step until which play at chance is normal: ε has to fall, and values to pass back."""
        settings = self.settings
        waits = [
            int(settings.part_settings.get(f"epsilon_{name}_steps", 0)) for name in ("decay", "time_constant")
        ]
        waits += [30 * settings.target_period_steps, 3000 * settings.update_period_steps, _LEAST_PATIENCE]
        return settings.warmup_steps + max(waits)

    @property
    def early(self) -> bool:
        return self.step < self.patience
