"""The runs that are being compared: their histories, and which of them are seeds of one set-up."""

import contextlib
import math
import os
import string
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from dqn_tui.atari import published
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config import presets
from dqn_tui.config.fields import typed
from dqn_tui.config.settings import INCIDENTAL
from dqn_tui.render.chart import COLOUR_COUNT
from dqn_tui.report import forks
from dqn_tui.runs import labels, metrics, recent_games
from dqn_tui.runs.directory import Run
from dqn_tui.text import units
from dqn_tui.text.errors import UserError
from dqn_tui.ui import columns
from dqn_tui.ui.columns import EVALUATION, SCORE, Columns
from dqn_tui.ui.plot import Seeds, Subject

_TAGS = string.ascii_uppercase + string.ascii_lowercase
_MOST_MIXED = 20  # set-ups, for the games to be offered on one chart
_PIECE_BYTES = 200_000  # read at a time, so that a key never waits long for the interpreter
_QUIET_SECONDS, _REFRESH_SECONDS = 0.08, 1


class Source:
    """One run. `columns` is a sample of a long history until all of that has been read."""

    def __init__(self, run: Run, others: Sequence[Run]) -> None:
        self.run, self.settings, self.status = run, run.settings(), run.status()
        self.label, self.fork = labels.label(run), forks.read(run, others)
        self.reference = published.for_run(self.settings)
        if self.status.state.alive:
            run.follow()
        self.forget()

    def forget(self) -> None:
        self.columns, self.glanced, self.whole = Columns(), False, False
        self._reader, self._read = metrics.Reader(self.run), Columns()

    def glance(self) -> None:
        """The shape of each curve, and its newest value exactly, however long the run is."""
        with contextlib.suppress(OSError):
            self.columns = Columns().extended(metrics.outline(self.run.history, recent_games.MOST))
        self.glanced = True

    def read_on(self) -> bool:
        """Read a piece more, and say whether there was one."""
        with contextlib.suppress(OSError):
            if rows := self._reader.new_rows(_PIECE_BYTES):
                self._read = self._read.extended(rows)
            if self._reader.behind:
                return True
            self._read = self._read if self.whole else self._read.merged()
            self.columns, self.whole = self._read, True
        self.glanced = True
        return False

    def refresh(self) -> None:
        """A run that has been deleted keeps what was read of it."""
        with contextlib.suppress(UserError, OSError):
            before, self.status = self.status, self.run.status()
            if self.run.exists() and metrics.era(before) != metrics.era(self.status):
                self._reader, self._read = metrics.Reader(self.run), Columns()

    @property
    def began(self) -> str:
        if not self.fork:
            return "-"
        origin = self.fork.origin
        parent = units.printable(Path(origin.parent).name)
        return f"fork at {units.count(origin.step)}" if origin.step else f"from {parent}"

    @property
    def score(self) -> float | None:
        games = self.columns.games.blocks
        return float(games[-1][SCORE][-1]) if games else None


class SetUp(NamedTuple):
    """One line of the chart, and one row of the table."""

    number: int
    sources: tuple[Source, ...]

    @property
    def tag(self) -> str:
        return _TAGS[self.number % len(_TAGS)]

    @property
    def colour(self) -> int:
        return self.number % COLOUR_COUNT

    @property
    def label(self) -> str:
        """What the runs' labels have in common, in whole words."""
        names = [source.label for source in self.sources]
        shared = os.path.commonprefix(names)  # noqa: RUF071
        while shared and any(name[len(shared) :][:1].isalnum() for name in names):
            shared = shared[:-1]
        return shared.rstrip(" -_.") or f"{names[0]} +{len(names) - 1}"

    @property
    def steps(self) -> str:
        reached = sorted(source.columns.last("step") for source in self.sources)
        return "-".join(dict.fromkeys(map(units.count, (reached[0], reached[-1]))))

    @property
    def rank(self) -> tuple[str, float]:
        """The best of each game first."""
        scores = [score for source in self.sources if (score := source.score) is not None]
        return self.sources[0].settings.game, -sum(scores) / len(scores) if scores else math.inf


def set_ups(sources: Iterable[Source], by_seed: bool = False) -> list[SetUp]:
    """Only independent runs are averaged: none that repeats a seed, and no two forks of one run."""
    groups: dict[object, list[Source]] = defaultdict(list)
    repeats: Counter[object] = Counter()
    for source in sources:
        settings, fork = source.settings, source.fork
        key = (settings.game, presets.experiment(settings), fork and fork.past)
        seed = (fork and fork.root) or settings.seed
        repeats[key, seed] += 1
        groups[source if by_seed else (key, repeats[key, seed])].append(source)
    return [SetUp(number, tuple(group)) for number, group in enumerate(groups.values())]


def _seeds(sources: Sequence[Source]) -> str:
    seeds = sorted(source.settings.seed for source in sources)
    unbroken = len(seeds) > 2 and seeds[-1] - seeds[0] == len(seeds) - 1
    return f"{seeds[0]}-{seeds[-1]}" if unbroken else ",".join(map(str, seeds))


def _spelled(name: str, value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return units.printable(typed(name, value).partition(" ")[2]) or "-"


def differences(rows: Sequence[SetUp]) -> dict[str, list[str]]:
    """Columns for what differs between the rows. What their presets alone decide is left to `preset`."""
    firsts = [row.sources[0] for row in rows]
    names = ["game", "preset", *(name for source in firsts for name in presets.changed(source.settings))]
    if len({(s.settings.seed, s.settings.game, presets.experiment(s.settings)) for s in firsts}) < len(rows):
        names += INCIDENTAL  # they may be all that tells two runs apart
    used = [(source.settings.values(), presets.unused(source.settings)) for source in firsts]
    found = {}
    for name in dict.fromkeys(names):
        cells = [_spelled(name, v[name]) if name in v and name not in idle else "-" for v, idle in used]
        if len(set(cells) - {"-"}) > 1 or (name == "plugins" and len(set(cells)) > 1):
            found[name.replace("_", "-")] = cells
    others = {
        "began": [source.began for source in firsts],
        "protocol": [
            Protocol.of(s, s.eval_max_frames).label(s.eval_epsilon).replace(" with epsilon", ",")
            for s in (source.settings for source in firsts)
        ],
    }
    found |= {name: cells for name, cells in others.items() if len(set(cells)) > 1}
    seeds = [_seeds(row.sources) for row in rows]
    return ({"seed": seeds} if len(set(seeds)) > 1 or any(row.sources[1:] for row in rows) else {}) | found


def subject(rows: Sequence[SetUp], metric: str) -> Subject:
    """Scores get the published curve, if the same one suits every run."""
    lines = tuple(
        Seeds(
            tuple(source.columns.trace(metric) for source in row.sources),
            fork.origin if (fork := row.sources[0].fork) else None,
            row.tag,
            row.colour,
        )
        for row in rows
    )
    references = {row.sources[0].reference for row in rows}
    shared = references.pop() if len(references) == 1 and metric in (SCORE, EVALUATION) else None
    return Subject(columns.title(metric), lines, reference=shared)


class Comparison:
    """Scores of different games have different scales, so these are also offered a game at a time."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.sources: list[Source] = []
        self.notes: list[str] = []  # on runs that are left out
        for run in runs:
            try:
                self.sources.append(Source(run, runs))
            except (UserError, OSError) as error:
                self.notes.append(units.printable(f"{labels.label(run)} is left out: {error}"))
        if not self.sources:
            raise UserError(self.notes[0])
        rows = set_ups(self.sources)
        counts = Counter(row.sources[0].settings.game for row in rows)
        games = sorted(counts, key=lambda game: (-counts[game], game))
        self.views: list[str | None] = [*games]  # None is all of the games
        if len(games) > 1 and len(rows) <= _MOST_MIXED:
            self.views.insert(0 if len(rows) == len(games) else len(games), None)
        self.show(self.views[0])
        self._quiet_until = 0.0

    def show(self, game: str | None) -> None:
        self.game = game
        self.shown = [source for source in self.sources if game in (None, source.settings.game)]

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(metric for source in self.shown for metric in source.columns.metrics))

    @contextlib.contextmanager
    def giving_way(self) -> Iterator[None]:
        """Reading waits until just after the block: drawing is many times slower beside a busy thread."""
        self._quiet_until = math.inf
        try:
            yield
        finally:
            self._quiet_until = time.monotonic() + _QUIET_SECONDS

    def follow(self, cancelled: Callable[[], bool]) -> None:
        """Keeps the runs on show up to date, and lets go of the others."""
        while not cancelled():
            shown, due = self.shown, time.monotonic() + _REFRESH_SECONDS
            for source in self.sources:
                if source not in shown and source.glanced:
                    source.forget()
                elif source in shown and not source.glanced and not cancelled():
                    source.glance()
            for source in shown:
                source.refresh()
                while shown is self.shown and not cancelled():
                    if time.monotonic() < self._quiet_until:
                        time.sleep(0.02)
                    elif not source.read_on():
                        break
            while time.monotonic() < due and shown is self.shown and not cancelled():
                time.sleep(0.02)
