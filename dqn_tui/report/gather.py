"""Reading a folder of runs, and sorting them into the agents that are being compared."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from dqn_tui.atari import scores
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config import presets
from dqn_tui.config.fields import typed
from dqn_tui.config.settings import INCIDENTAL, Settings
from dqn_tui.render.series import Series
from dqn_tui.runs import final_evaluation, metrics, trained_settings
from dqn_tui.runs.directory import Run
from dqn_tui.text import units
from dqn_tui.text.errors import UserError

CURVE_POINTS = 40
_DEPTH = 4  # of folders
_PLACED = ("device", "threads", "replay_memory")  # a sweep chooses these for each cell as it starts
Planned = Callable[[Path], Mapping[str, Settings]]  # a folder's cells by name, if it is a sweep


class Result(NamedTuple):
    name: str
    settings: Settings
    steps: int  # that the run had done when it was scored, or has done if it never was
    finished: bool
    score: float | None
    fresh: bool  # from fresh games, and not from the last evaluation in training
    returns: Series
    average_q: Series
    trained_steps: int  # where its curves end
    weights_step: int | None = None  # of the weights that were scored
    games: int = 0  # that the score rests on
    cut: int | None = None  # of those, how many reached the frame limit, if that was recorded


class Variant(NamedTuple):
    """Runs that differ only in their game and seed, and so share a protocol."""

    choices: dict[str, Any]  # the preset, and the settings that tell it from the other variants
    finished: bool
    games: dict[str, list[Result]]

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
    def label(self) -> str:
        return f"{self.choices['preset']} {flags(self.choices)}".strip() + (
            " (unfinished)" if not self.finished else ""
        )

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


def _runs(folder: Path) -> Iterator[Run]:
    for parent, folders, names in os.walk(folder, followlinks=True):
        run = Run(Path(parent))
        is_run = (run.metrics.name in names or run.metrics_copy.name in names) and (
            run.config.name in names or run.exists()
        )
        if is_run:
            yield run
        deep = len(run.path.parts) - len(folder.parts) >= _DEPTH
        folders[:] = [] if is_run or deep else sorted(name for name in folders if not name.startswith("."))


def _read(run: Run, name: str) -> Result:
    settings, rows = run.settings(), metrics.sample(run.history)
    trained_settings.check(run, settings)
    games = [row for row in rows if type(row) is metrics.Episode]
    trains = [row for row in rows if type(row) is metrics.Train and row.average_q is not None]
    returns = Series().extended([row.step for row in games], [row.score for row in games])
    average_q = Series().extended([row.step for row in trains], [row.average_q or 0 for row in trains])
    step = max((row.step for row in rows), default=0)
    curves = (returns.thinned(CURVE_POINTS), average_q.thinned(CURVE_POINTS), step)
    finished, final = step >= settings.steps, final_evaluation.read(run)
    last = next(metrics.evaluations(run.history), None)
    if final and final.trained_steps >= (step if finished else last.step if last else 0):
        played = (final.weights_step, len(final.scores), final.cut)
        return Result(name, settings, final.trained_steps, finished, final.mean, True, *curves, *played)
    if last:
        played = (last.step, len(last.scores), last.cut)
        return Result(name, settings, last.step, finished, last.mean, False, *curves, *played)
    return Result(name, settings, step, finished, None, False, *curves)


def _choices(kinds: Sequence[Settings]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """What is changed of the presets: in all these alike, and in each besides."""
    changed = [presets.changed(settings) for settings in kinds]
    unused = [presets.unused(settings) for settings in kinds]
    shared = {}
    for name in dict.fromkeys(name for changes in changed for name in changes):
        values = {s.values().get(name) for s, idle in zip(kinds, unused, strict=True) if name not in idle}
        if len(values) == 1:
            shared[name] = values.pop()
    own = [
        {"preset": settings.preset} | {name: value for name, value in changes.items() if name not in shared}
        for settings, changes in zip(kinds, changed, strict=True)
    ]
    return shared, own


def _experiment(settings: Settings) -> tuple[object, ...]:
    return (settings.preset, *presets.changed(settings).items())


def _compared(runs: Iterable[Settings]) -> dict[tuple[object, ...], list[str]]:
    """For each experiment, the incidental settings that it takes to tell runs of one game and seed apart."""
    experiments = defaultdict(list)
    for settings in runs:
        experiments[_experiment(settings)].append(settings)

    def distinct(alike: Sequence[Settings], names: Sequence[str]) -> int:
        return len({(s.game, s.seed, *(getattr(s, name) for name in names)) for s in alike})

    compared = {}
    for experiment, alike in experiments.items():
        names: list[str] = []
        for name in INCIDENTAL:
            if distinct(alike, [*names, name]) > distinct(alike, names):
                names.append(name)
        compared[experiment] = names
    return compared


def _results(folder: Path, planned: Planned) -> tuple[list[Result], list[Settings], list[str]]:
    """The runs that can be read, the cells that have no run yet, and notes on what is left out."""
    results, notes, runs = [], [], list(_runs(folder))
    plans = {parent: planned(parent) for parent in {run.path.parent for run in runs if run.path != folder}}
    for run in runs:
        name = units.printable(
            str(run.path.relative_to(folder)) if run.path != folder else folder.resolve().name
        )
        try:
            result = _read(run, name)
        except (UserError, OSError) as error:
            notes.append(f"{name} is left out: {units.printable(str(error))}")
            continue
        if asked := plans.get(run.path.parent, {}).get(run.path.name):
            unplaced = {setting: getattr(asked, setting) for setting in _PLACED}
            result = result._replace(settings=msgspec.structs.replace(result.settings, **unplaced))
        results.append(result)
    if not results:
        shown = units.printable(str(folder))
        raise UserError(notes[0] if notes else f"There are no runs in {shown}; `dqn-tui sweep` makes some.")
    begun = {run.path for run in runs}
    waiting = [
        settings
        for parent, cells in plans.items()
        for name, settings in cells.items()
        if parent / name not in begun
    ]
    if waiting:
        notes.append(f"Not yet begun: {len(waiting):,} of {sum(map(len, plans.values())):,} cells.")
    return results, waiting, notes


def study(folder: Path, planned: Planned = lambda folder: {}) -> Study:
    if not folder.is_dir():
        shown = units.printable(str(folder))
        raise UserError(f"{shown} is not a folder; give a sweep's directory, or a folder of runs.")
    results, waiting, notes = _results(folder, planned)
    compared = _compared([*(result.settings for result in results), *waiting])

    def incidental(settings: Settings) -> dict[str, Any]:
        return {name: getattr(settings, name) for name in compared[_experiment(settings)]}

    kinds: dict[tuple[object, ...], dict[tuple[str, int], Result]] = defaultdict(dict)
    for result in sorted(results, key=lambda result: -result.trained_steps):
        settings = result.settings
        kind = kinds[(result.finished, *_experiment(settings), *incidental(settings).items())]
        if (longer := kind.setdefault((settings.game, settings.seed), result)) is not result:
            notes.append(f"{result.name} is left out: it repeats the seed of {longer.name}.")
    firsts = [next(iter(kind.values())) for kind in kinds.values()]
    shared, own = _choices([result.settings for result in firsts])
    variants = []
    for kind, first, choices in zip(kinds.values(), firsts, own, strict=True):
        games = defaultdict(list)
        for game, seed in sorted(kind):
            games[game].append(kind[game, seed])
        variants.append(Variant(choices | incidental(first.settings), first.finished, dict(games)))
    variants.sort(key=lambda variant: (not variant.finished, len(variant.choices), variant.label))
    return Study(units.printable(folder.resolve().name), shared, variants, notes)
