"""The parts that can be chosen by name, and all the settings that there are with them."""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from dqn_tui.config import declarations
from dqn_tui.config.declarations import Declaration
from dqn_tui.config.fields import COMMON, Field
from dqn_tui.config.plugins import Plugin
from dqn_tui.text.errors import UserError

# The setting that chooses each kind of part, and the folder of `dqn/` that has the built-in ones.
KINDS = {"network": "networks", "head": "heads", "exploration": "exploration", "reward": "rewards"}
# Flags that stand for a part: the kind that they choose, the part if they are on, and the part if off.
SWITCHES = {
    "categorical": ("head", "categorical", "scalar"),
    "noisy": ("exploration", "noisy", "epsilon_greedy"),
}
_BASES = {"Network": "network", "Head": "head", "Explorer": "exploration", "Reward": "reward"}
_PACKAGE = Path(__file__).parents[1]


class Catalogue:
    def __init__(self, classes: Mapping[str, Declaration], parts: Iterable[Declaration]) -> None:
        self.classes = classes  # by class name, for plug-ins to derive from
        self.parts: dict[str, dict[str, Declaration]] = {kind: {} for kind in KINDS}
        self.fields = dict(COMMON)
        for part in parts:
            if self.parts[part.kind].setdefault(part.name, part) is not part:
                raise UserError(
                    f"{part.file}, line {part.line}: there is a {part.kind} called {part.name} already; "
                    "give this one another name."
                )
            self.fields |= part.fields
        for kind, named in self.parts.items():
            self.fields[kind] = msgspec.structs.replace(COMMON[kind], choices=tuple(named))
        for switch, (kind, name, _) in SWITCHES.items():
            self.fields[switch] = Field(switch, bool, (), False, f"the same as --{kind} {name}")

    def all_parts(self) -> list[Declaration]:
        return [part for named in self.parts.values() for part in named.values()]

    def chosen(self, values: Mapping[str, Any]) -> list[Declaration]:
        return [self.parts[kind][values[kind]] for kind in KINDS]

    def extended(self, sources: Mapping[str, bytes]) -> Catalogue:
        """With the parts that these files declare. A class may derive from one in any of them."""
        waiting = [(node, file) for file in sources for node in declarations.classes(sources[file], file)]
        classes, parts = dict(self.classes), self.all_parts()
        while ready := [pair for pair in waiting if classes.keys() & declarations.base_names(pair[0])]:
            for node, file in ready:
                base = next(classes[name] for name in declarations.base_names(node) if name in classes)
                classes[node.name] = declarations.declare(node, base, file)
                if classes[node.name].name:
                    parts.append(classes[node.name])
                waiting.remove((node, file))
        return Catalogue(classes, parts)


BUILT_IN = Catalogue({name: Declaration(kind) for name, kind in _BASES.items()}, []).extended(
    {
        f"dqn_tui/dqn/{folder}/{path.name}": path.read_bytes()
        for folder in KINDS.values()
        for path in sorted((_PACKAGE / "dqn" / folder).glob("*.py"))
    }
)
FIELDS = BUILT_IN.fields


@functools.cache
def with_plugins(plugins: tuple[Plugin, ...]) -> Catalogue:
    catalogue = BUILT_IN
    for plugin in plugins:
        catalogue = Catalogue(BUILT_IN.classes, catalogue.all_parts()).extended({plugin.name: plugin.source})
        if not any(part.file == plugin.name for part in catalogue.all_parts()):
            raise UserError(
                f"{plugin.name} has no part; derive a class from Network, Head, Explorer or Reward, and "
                'give it a line such as `name = "mine"`.'
            )
    return catalogue
