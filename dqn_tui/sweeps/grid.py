"""From games × presets × values × seeds to the cells of a sweep."""

import hashlib
import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

import msgspec

from dqn_tui.atari import games, scores
from dqn_tui.config import catalogue, presets
from dqn_tui.config.catalogue import FIELDS, SWITCHES
from dqn_tui.config.plugins import Plugin
from dqn_tui.config.settings import INCIDENTAL, Settings
from dqn_tui.text.errors import UserError, suggestion

MAX_CELLS = 10_000
ABLATION_STEPS = 10_000_000
Axes = dict[str, list[Any]]  # the values of each setting that the cells go through


class Cell(msgspec.Struct, frozen=True):
    name: Annotated[str, msgspec.Meta(pattern=r"^(?!\.\.?$)[^/\x00]+$")]  # of its run's directory
    settings: Settings


def _items(words: Iterable[str]) -> list[str]:
    return [item.strip() for word in words for item in word.split(",") if item.strip()]


def _suites() -> dict[str, list[str]]:
    return scores.suites() | {"atari5": list(games.ATARI_5)}


def read_games(words: Iterable[str]) -> list[str]:
    """Games, and the names of suites, which may be written as papers do: `Atari-5`."""
    suites = _suites()
    return [
        game
        for item in _items(words)
        for game in suites.get(re.sub("[-_ ]", "", item.lower())) or [games.find(item)]
    ]


def read_seeds(words: Iterable[str]) -> list[int]:
    """Seeds, and ranges such as `0-4`, which has five."""
    seeds: list[int] = []
    for item in _items(words):
        ends = [
            FIELDS["seed"].read(end, "--seeds") for end in re.split(r"(?<=\d)(?:-|\.\.)", item, maxsplit=1)
        ]
        if not 0 <= ends[-1] - ends[0] < MAX_CELLS:
            raise UserError(f"A range of --seeds must rise, by less than {MAX_CELLS:,}; {item} does not.")
        seeds += range(ends[0], ends[-1] + 1)
    return seeds


def read_presets(words: Iterable[str]) -> list[str]:
    return [FIELDS["preset"].read(item, "--presets") for item in _items(words)]


def read_axis(text: str, code: tuple[Plugin, ...] = ()) -> tuple[str, list[Any]]:
    """`learning-rate=1e-4,2.5e-4`."""
    key, _, values = text.partition("=")
    name = key.strip().lower().lstrip("-").replace("-", "_")
    if name not in (fields := catalogue.with_plugins(code).fields):
        hint = suggestion(name, fields, "`dqn-tui --help` lists the settings.")
        raise UserError(f"--vary has the unknown setting {key[:60]!r}; {hint}")
    if not _items([values]) or re.search(r"\d,0\d\d\b", values):
        raise UserError("--vary takes values with commas only between them, as in `--vary steps=250k,1M`.")
    if name == "game":
        return name, read_games([values])
    return name, [fields[name].read(item, f"--vary {key}") for item in _items([values])]


def ablation() -> Axes:
    return {"game": list(scores.ablation()), "replay": [True, False], "target_network": [True, False]}


def _tag(name: str, value: object) -> str:
    word = name.replace("_", "-")
    if isinstance(value, bool):
        return word if value else f"no-{word}"
    return re.sub(r"[^\w.+-]", "_", f"{word}-{value}")


def _check_count(count: int) -> None:
    if count > MAX_CELLS:
        raise UserError(f"That sweep has {count:,} cells, and the limit is {MAX_CELLS:,}; split it up.")


def cells(shared: Mapping[str, Any], axes: Axes, code: tuple[Plugin, ...] = ()) -> list[Cell]:
    """Seed by seed, so that a sweep that is cut short has covered every game."""
    axes = {name: list(dict.fromkeys(axes[name])) for name in sorted(axes, key=lambda name: name != "seed")}
    _check_count(math.prod(map(len, axes.values())))
    points = [
        presets.overlay(shared, dict(zip(axes, values, strict=True)))
        for values in itertools.product(*axes.values())
    ]
    # A setting is left out of the cells where it does nothing. If that is all of them, it is refused.
    unused = [
        presets.unused(presets.unchecked(point, code), catalogue.with_plugins(code)) for point in points
    ]
    nowhere = set.intersection(*unused)
    found: dict[bytes, Cell] = {}
    for point, idle in zip(points, unused, strict=True):
        used = {name: value for name, value in point.items() if name not in idle - nowhere}
        settings = presets.build(used, code)
        tags = [_tag(name, used[name]) for name in axes if name in used.keys() - {"game", "preset", "seed"}]
        name = "-".join([settings.game, settings.preset, *tags, str(settings.seed)])
        found.setdefault(msgspec.json.encode(settings), Cell(name, settings))
    presets.check_used(code, (cell.settings for cell in found.values()))
    return list(found.values())


def named_as_before(asked: Sequence[Cell], earlier: Sequence[Cell]) -> list[Cell]:
    """A name shows only what its command varied, so an earlier cell may be the same under another."""
    known, wanted = {cell.name for cell in earlier}, {cell.name for cell in asked}
    same = {msgspec.json.encode(cell.settings): cell for cell in earlier if cell.name not in wanted}
    return [
        cell if cell.name in known else same.get(msgspec.json.encode(cell.settings), cell) for cell in asked
    ]


def joined(earlier: Sequence[Cell], asked: Sequence[Cell]) -> tuple[Cell, ...]:
    """All of both, still seed by seed. A cell that is in both takes its new settings."""
    found = {cell.name: cell for cell in (*earlier, *asked)}.values()
    _check_count(len(found))
    versions: dict[str, str] = {}
    for name, sha256 in (plugin for cell in found for plugin in cell.settings.plugins):
        if versions.setdefault(name, sha256) != sha256:
            raise UserError(f"The sweep has cells with another version of {name}; give another --dir.")
    places = {seed: place for place, seed in enumerate(dict.fromkeys(cell.settings.seed for cell in found))}
    return tuple(sorted(found, key=lambda cell: places[cell.settings.seed]))


def _kind(settings: Settings) -> str:
    """Only what differs from the defaults counts, so that a new setting does not change a sweep's name."""
    preset = presets.PRESETS[settings.preset]
    # A preset's schedule counts even under an explorer that has none.
    values = {name: value for name, value in preset.items() if name.startswith("epsilon_")}
    values |= {name: value for name, value in settings.values().items() if name not in ("seed", *INCIDENTAL)}
    for switch, (kind, part, _) in SWITCHES.items():
        if values[kind] == part:
            values[switch] = bool(values.pop(kind))
    if values.get("exploration") == "held":  # `hold_max_steps` says so
        del values["exploration"]
    chosen = (name for name in sorted(values) if name not in FIELDS or values[name] != FIELDS[name].default)
    return " ".join(_tag(name, values[name]) for name in chosen)


def usual_name(grid: Sequence[Cell]) -> str:
    """The same for the same sweep, whatever its seeds and its hardware."""
    names = list(dict.fromkeys(cell.settings.game for cell in grid))
    suite = next((name for name, members in _suites().items() if set(members) == set(names)), None)
    kinds = {_kind(cell.settings) for cell in grid}
    digest = hashlib.sha256(repr(sorted(kinds)).encode()).hexdigest()[:6]
    return f"{suite or names[0] + (f'+{len(names) - 1}' if len(names) > 1 else '')}-{digest}"
