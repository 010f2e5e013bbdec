"""What a report is made from: runs, sorted into the agents that are being compared."""

from pathlib import Path
from typing import Any, NamedTuple

from dqn_tui.atari import scores
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config.fields import typed
from dqn_tui.config.settings import Settings
from dqn_tui.render.series import Series
from dqn_tui.report.forks import Fork
from dqn_tui.text import units


class Result(NamedTuple):
    name: str
    label: str  # what `--name` gave, if anything
    settings: Settings
    fork: Fork | None
    returns: Series
    returns_by_time: Series
    average_q: Series
    trained_steps: int  # where its curves end
    steps: int  # that the run had done when it was scored, or has done if it never was
    score: float | None = None
    fresh: bool = False  # from fresh games, and not from the last evaluation in training
    weights_step: int | None = None  # of the weights that were scored
    games: int = 0  # that the score rests on
    cut: int | None = None  # of those, how many reached the frame limit, if that was recorded

    @property
    def finished(self) -> bool:
        return self.trained_steps >= self.settings.steps


class Variant(NamedTuple):
    """Runs that differ only in their game and seed, and so share a protocol."""

    choices: dict[str, Any]  # the preset, and the settings that tell it from the other variants
    finished: bool
    games: dict[str, list[Result]]
    name: str = ""  # stands for its choices

    @property
    def results(self) -> list[Result]:
        return [result for seeds in self.games.values() for result in seeds]

    @property
    def settings(self) -> Settings:
        return next(iter(self.games.values()))[0].settings

    @property
    def protocol(self) -> Protocol:
        return Protocol.of(self.settings, self.settings.eval_max_frames)

    @property
    def fork(self) -> Fork | None:
        """Its runs are all forks at one step, or none is."""
        return next(iter(self.games.values()))[0].fork

    @property
    def recipe(self) -> str:
        words = f"{self.choices['preset']} {flags(self.choices)}".strip()
        if not self.fork:
            return words
        if step := self.fork.origin.step:
            return f"{words}, forked at {units.count(step)}"
        return f"{words} --from {units.printable(Path(self.fork.origin.parent).name)}"

    @property
    def label(self) -> str:
        return (self.name or self.recipe) + ("" if self.finished else " (unfinished)")

    def scores(self) -> dict[str, list[float]]:
        found = {game: [r.score for r in seeds if r.score is not None] for game, seeds in self.games.items()}
        return {game: values for game, values in found.items() if values}

    def ranked(self) -> list[Result]:
        """The runs that its normalised scores rest on."""
        return [
            result for game in self.normalised() for result in self.games[game] if result.score is not None
        ]

    def normalised(self) -> dict[str, list[float]]:
        """For the games that have a baseline under this protocol."""
        return {
            game: [baseline.normalise(score) for score in values]
            for game, values in self.scores().items()
            if (baseline := scores.reference(game, self.protocol))
        }


class Study(NamedTuple):
    name: str
    shared: dict[str, Any]  # what all the runs change of their presets
    variants: list[Variant]
    notes: list[str]  # on runs that were left out


def flags(values: dict[str, Any]) -> str:
    return units.printable(" ".join(typed(name, value) for name, value in values.items() if name != "preset"))
