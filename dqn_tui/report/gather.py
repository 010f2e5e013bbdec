"""Reading runs, and sorting them into the agents that are being compared."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from dqn_tui.config import presets
from dqn_tui.config.settings import INCIDENTAL, Settings
from dqn_tui.render.series import Series
from dqn_tui.report import finding, forks
from dqn_tui.report.forks import Fork
from dqn_tui.report.statistics import CURVE_POINTS, Array
from dqn_tui.report.study import Result, Study, Variant
from dqn_tui.runs import final_evaluation, labels, metrics, trained_settings
from dqn_tui.runs.directory import Run
from dqn_tui.text import units
from dqn_tui.text.errors import UserError

_PLACED = ("device", "threads", "replay_memory")  # a sweep chooses these for each cell as it starts
_MOST_NAMED = 3  # folders, in a report's title
Planned = Callable[[Path], Mapping[str, Settings]]  # a folder's cells by name, if it is a sweep


def _columns(rows: Sequence[metrics.Row], kind: type, *names: str) -> list[Array]:
    """Of the rows of one kind. A value that is missing becomes NaN."""
    alike = [row for row in rows if type(row) is kind]
    return [np.fromiter(map(attrgetter(name), alike), float, len(alike)) for name in names]


def _curve(x: Array, y: Array) -> Series:
    """The mean in each of some equal stretches of x, so that games which end together make one point."""
    x, y = x[np.isfinite(y)], y[np.isfinite(y)]
    stretches = np.ceil(x * CURVE_POINTS / x.max(initial=1e-9)).astype(int).clip(0)
    counts = np.bincount(stretches)
    x, y = (np.bincount(stretches, values)[counts > 0] / counts[counts > 0] for values in (x, y))
    return Series().extended(x, y)


def _read(run: Run, name: str, fork: Fork | None) -> Result:
    settings, rows = run.settings(), metrics.sample(run.history)
    trained_settings.check(run, settings)
    game_steps, game_times, returns = _columns(rows, metrics.Episode, "step", "time", "score")
    train_steps, average_q = _columns(rows, metrics.Train, "step", "average_q")
    step = int(max(game_steps.max(initial=0), train_steps.max(initial=0)))
    result = Result(
        name,
        labels.given(run),
        settings,
        fork,
        returns=_curve(game_steps, returns),
        returns_by_time=_curve(game_times, returns),
        average_q=_curve(train_steps, average_q),
        trained_steps=step,
        steps=step,
    )
    final, last = final_evaluation.read(run), next(metrics.evaluations(run.history), None)
    if final and final.trained_steps >= (step if result.finished else last.step if last else 0):
        result = result._replace(steps=final.trained_steps, weights_step=final.weights_step, fresh=True)
        return result._replace(score=final.mean, games=len(final.scores), cut=final.cut)
    if last and not (fork and last.step <= fork.origin.step):  # that one would be the parent's score
        result = result._replace(steps=last.step, weights_step=last.step)
        return result._replace(score=last.mean, games=len(last.scores), cut=last.cut)
    return result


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


def _compared(runs: Iterable[Settings]) -> dict[tuple[object, ...], list[str]]:
    """For each experiment, the incidental settings that it takes to tell runs of one game and seed apart."""
    experiments = defaultdict(list)
    for settings in runs:
        experiments[presets.experiment(settings)].append(settings)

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


def _results(folders: Sequence[Path], planned: Planned) -> tuple[list[Result], list[Settings], list[str]]:
    """The runs that can be read, the cells that have no run yet, and notes on what is left out."""
    results, notes, runs = [], [], finding.runs_in(folders)
    plans = {parent: planned(parent) for parent in {run.path.parent for run in runs}}
    for run in runs:
        name = finding.name(run, folders)
        try:
            result = _read(run, name, forks.read(run, runs))
        except (UserError, OSError) as error:
            notes.append(f"{name} is left out: {units.printable(str(error))}")
            continue
        if asked := plans.get(run.path.parent, {}).get(run.path.name):
            unplaced = {setting: getattr(asked, setting) for setting in _PLACED}
            result = result._replace(settings=msgspec.structs.replace(result.settings, **unplaced))
        results.append(result)
    if not results:
        raise UserError(notes[0])
    begun = {run.path.resolve() for run in runs}
    whole = {run.path.parent for run in runs if run.path not in folders}  # and not just some of its cells
    plans = {parent.resolve(): plans[parent] for parent in whole}
    waiting = [
        settings
        for parent, cells in plans.items()
        for name, settings in cells.items()
        if parent / name not in begun
    ]
    if waiting:
        notes.append(f"Not yet begun: {len(waiting):,} of {sum(map(len, plans.values())):,} cells.")
    return results, waiting, notes


def _named(variants: Sequence[Variant]) -> Iterator[Variant]:
    """An agent goes by the `--name` of its runs, if they have just one. No two go by the same."""
    given = [{result.label for result in variant.results} - {""} for variant in variants]
    uses = Counter((name, v.finished) for v, names in zip(variants, given, strict=True) for name in names)
    seen: Counter[str] = Counter()
    for variant, names in zip(variants, given, strict=True):
        if len(names) == 1 and uses[min(names), variant.finished] == 1:
            variant = variant._replace(name=min(names))
        seen[variant.label] += 1
        number = seen[variant.label]
        yield (
            variant if number == 1 else variant._replace(name=f"{variant.name or variant.recipe} [{number}]")
        )


def _title(folders: Sequence[Path]) -> str:
    names = ", ".join(folder.resolve().name for folder in folders[:_MOST_NAMED])
    more = len(folders) - _MOST_NAMED
    return units.printable(f"{names} and {more:,} more" if more > 0 else names)


def study(folders: Sequence[Path], planned: Planned = lambda folder: {}) -> Study:
    results, waiting, notes = _results(folders, planned)
    compared = _compared([*(result.settings for result in results if not result.fork), *waiting])

    def incidental(settings: Settings) -> dict[str, Any]:
        return {name: getattr(settings, name) for name in compared.get(presets.experiment(settings), ())}

    kinds: dict[tuple[object, ...], dict[tuple[str, object], Result]] = defaultdict(dict)
    for result in sorted(results, key=lambda result: -result.trained_steps):
        settings, fork = result.settings, result.fork
        trained = (*presets.experiment(settings), *incidental(settings).items())
        kind = kinds[result.finished, fork and fork.past, *trained]
        root = fork and fork.root
        longer = kind.setdefault((settings.game, root or settings.seed), result)
        if longer is not result:
            cause = "is a fork of the same run as" if root else "repeats the seed of"
            notes.append(f"{result.name} is left out: it {cause} {longer.name}.")
    firsts = [next(iter(kind.values())) for kind in kinds.values()]
    shared, own = _choices([result.settings for result in firsts])
    variants = []
    for kind, first, choices in zip(kinds.values(), firsts, own, strict=True):
        games = defaultdict(list)
        for result in sorted(kind.values(), key=lambda result: (result.settings.game, result.settings.seed)):
            games[result.settings.game].append(result)
        variants.append(Variant(choices | incidental(first.settings), first.finished, dict(games)))
    variants.sort(key=lambda v: (not v.finished, bool(v.fork), len(v.choices), v.label))
    return Study(_title(folders), shared, list(_named(variants)), notes)
