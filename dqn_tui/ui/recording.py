"""The last minute of the game on show."""

from typing import NamedTuple

from dqn_tui.runs import packing
from dqn_tui.runs.messages import View

_SECONDS = 60
_SPARKLINE_STEPS, _BONUS_STEPS = 40, 10


class RecordedStep(NamedTuple):
    number: int  # counts the steps
    value: float  # the highest Q-value
    reward: float  # since the step before, as are the next two
    life_lost: bool
    new_game: bool
    packed: bytes
    bonus: float = 0  # what the reward part added

    @property
    def eventful(self) -> bool:
        return bool(self.reward) or self.life_lost or self.new_game


class Recording(NamedTuple):
    """The steps recorded so far."""

    view: View | None = None  # the newest
    steps: tuple[RecordedStep, ...] = ()

    def recent_values(self) -> tuple[float, ...]:
        return tuple(step.value for step in self.steps[-_SPARKLINE_STEPS:])

    def recent_bonuses(self) -> tuple[float, ...]:
        """The highest of the recording, as a scale, and then the last few."""
        bonuses = [step.bonus for step in self.steps]
        return (max(bonuses), *bonuses[-_BONUS_STEPS:]) if any(bonuses) else ()


class Recorder:
    """One thread adds. `recording` is replaced whole and never changed, so others read it without a lock."""

    def __init__(self, steps_per_second: float) -> None:
        self.steps_per_second, self.recording = steps_per_second, Recording()

    def add(self, view: View) -> None:
        # From differences, since a viewer that falls behind is not sent every view.
        last = self.recording.view or view
        kept = self.recording.steps[1 - round(_SECONDS * self.steps_per_second) :]
        new_game = view.length < last.length
        step = RecordedStep(
            number=kept[-1].number + 1 if kept else 0,
            value=max(view.q_values, default=0),
            reward=0 if new_game else view.score - last.score,
            life_lost=not new_game and view.lives < last.lives,
            new_game=new_game,
            packed=packing.pack(view),
            bonus=view.bonus[1] if view.bonus else 0,
        )
        self.recording = Recording(view, (*kept, step))
