"""The last minute of the game on show."""

from typing import NamedTuple

from dqn_tui.runs import moments
from dqn_tui.runs.messages import View

_SECONDS = 60
_SPARKLINE_STEPS = 40


class Moment(NamedTuple):
    number: int  # counts the moments
    value: float  # the highest Q-value
    reward: float  # since the moment before, as are the next two
    life_lost: bool
    new_game: bool
    packed: bytes

    @property
    def eventful(self) -> bool:
        return bool(self.reward) or self.life_lost or self.new_game


class Reel(NamedTuple):
    """The tape at one instant."""

    view: View | None = None  # the newest
    moments: tuple[Moment, ...] = ()

    def recent_values(self) -> tuple[float, ...]:
        return tuple(moment.value for moment in self.moments[-_SPARKLINE_STEPS:])


class Tape:
    """One thread adds. `reel` is replaced whole and never changed, so others read it without a lock."""

    def __init__(self, steps_per_second: float) -> None:
        self.steps_per_second, self.reel = steps_per_second, Reel()

    def add(self, view: View) -> None:
        # From differences, since a viewer that falls behind is not sent every view.
        last, kept = self.reel.view or view, self.reel.moments[1 - round(_SECONDS * self.steps_per_second) :]
        new_game = view.length < last.length
        moment = Moment(
            number=kept[-1].number + 1 if kept else 0,
            value=max(view.q_values, default=0),
            reward=0 if new_game else view.score - last.score,
            life_lost=not new_game and view.lives < last.lives,
            new_game=new_game,
            packed=moments.pack(view),
        )
        self.reel = Reel(view, (*kept, moment))
