"""The parts that can be chosen by name, and all the settings that there are with them."""

import functools
import itertools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from dqn_tui.config import declarations
from dqn_tui.config.declarations import Declaration
from dqn_tui.config.fields import COMMON, Field, plain
from dqn_tui.config.plugins import Plugin
from dqn_tui.text.errors import UserError

# The setting that chooses each kind of part, and the folder of `dqn/` that has the built-in ones.
KINDS = {"network": "networks", "head": "heads", "exploration": "exploration", "reward": "rewards"}
# Flags that stand for a part: the kind that they choose, the part if they are on, and the part if off.
SWITCHES = {
    "categorical": ("head", "categorical", "scalar"),
    "noisy": ("exploration", "noisy", "epsilon_greedy"),
}
_BASES = dict(zip(("Network", "Head", "Explorer", "Reward"), map(Declaration, KINDS), strict=True))
_PACKAGE = Path(__file__).parents[1]


class Catalogue:
    def __init__(self, classes: Iterable[Declaration]) -> None:
        self.parts: dict[str, dict[str, Declaration]] = {kind: {} for kind in KINDS}
        self.fields = dict(COMMON)
        for part in classes:
            if part.name:
                self._add(part)
        for kind, named in self.parts.items():
            hint = "one of your own also needs --plugin FILE.py"
            self.fields[kind] = msgspec.structs.replace(COMMON[kind], choices=tuple(named), hint=hint)
        for switch, (kind, name, _) in SWITCHES.items():
            self.fields[switch] = Field(switch, bool, (), False, f"the same as --{kind} {name}")

    def _add(self, part: Declaration) -> None:
        where = f"{part.file}, line {part.line}"
        if plain(part.name) in map(plain, self.parts[part.kind]):
            raise UserError(
                f"{where}: --{part.kind} {part.name} exists already; give this part another name."
            )
        self.parts[part.kind][part.name] = part
        self.fields |= part.fields

    def all_parts(self) -> list[Declaration]:
        return [part for named in self.parts.values() for part in named.values()]

    def chosen(self, values: Mapping[str, Any]) -> list[Declaration]:
        parts = [self.parts[kind][self.fields[kind].read(values[kind], f"--{kind}")] for kind in KINDS]
        for one, other in itertools.permutations(parts, 2):
            if one not in _CLASSES and (shared := one.fields.keys() & other.fields.keys()):
                raise UserError(
                    f"{one.file}, line {one.line}: {min(shared)} is also a setting of "
                    f"--{other.kind} {other.name}; rename it."
                )
        return parts


def _declared(sources: Mapping[str, bytes], known: Mapping[str, Declaration]) -> list[Declaration]:
    """The classes in these files that derive from one that is `known` by name, or from each other."""
    waiting = [(node, file) for file in sources for node in declarations.classes(sources[file], file)]
    classes = dict(known)
    found: list[Declaration] = []
    while ready := [pair for pair in waiting if classes.keys() & declarations.base_names(pair[0])]:
        node, file = ready[0]
        bases = [classes[name] for name in declarations.base_names(node) if name in classes]
        classes[node.name] = declarations.declare(node, bases, file)
        found.append(classes[node.name])
        waiting.remove(ready[0])
    return found


_CLASSES = _declared(
    {
        f"dqn_tui/dqn/{folder}/{path.name}": path.read_bytes()
        for folder in KINDS.values()
        for path in sorted((_PACKAGE / "dqn" / folder).glob("*.py"))
    },
    _BASES,
)
BUILT_IN = Catalogue(_CLASSES)
FIELDS = BUILT_IN.fields


@functools.cache
def with_plugins(plugins: tuple[Plugin, ...]) -> Catalogue:
    return Catalogue([*_CLASSES, *(part for plugin in plugins for part in _declared_by(plugin))])


def _declared_by(plugin: Plugin) -> list[Declaration]:
    declarations.check_syntax(plugin.source, plugin.name)
    found = _declared({plugin.name: plugin.source}, _BASES | {part.class_name: part for part in _CLASSES})
    if not any(part.name for part in found):
        raise UserError(
            f"{plugin.name} has no part; at its top level, derive a class from Network, Head, Explorer, "
            'Reward or a built-in part, and give it a line such as `name = "mine"`.'
        )
    declarations.check_placement(plugin.source, plugin.name, found)
    return found
