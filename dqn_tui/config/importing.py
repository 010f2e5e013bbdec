"""From a part's name to its class. This is the one place where a plug-in's code is run."""

import importlib
import linecache
import sys
import types
from collections.abc import Iterable
from typing import Any

from dqn_tui.config import catalogue
from dqn_tui.config.plugins import Plugin
from dqn_tui.config.settings import PluginHashes
from dqn_tui.text.errors import PLUGIN_MODULE_PREFIX, UserError, blaming_plugins

_loaded: dict[str, tuple[Plugin, types.ModuleType]] = {}  # by hash


def load(plugins: Iterable[Plugin]) -> None:
    """Run each plug-in, once in this process. The caller answers for the user having asked for it."""
    for plugin in plugins:
        if plugin.sha256 not in _loaded:
            module = types.ModuleType(PLUGIN_MODULE_PREFIX + plugin.sha256[:16])
            module.__file__, sys.modules[module.__name__] = plugin.name, module
            lines = plugin.source.decode(errors="replace").splitlines(keepends=True)
            linecache.cache[plugin.name] = (len(plugin.source), None, lines, plugin.name)  # for tracebacks
            with blaming_plugins():
                _run(plugin, module)
            _loaded[plugin.sha256] = (plugin, module)


def _run(plugin: Plugin, module: types.ModuleType) -> None:
    try:
        exec(compile(plugin.source, plugin.name, "exec", dont_inherit=True), vars(module))
    except SystemExit as error:  # as a script's own `parse_args()` raises
        raise RuntimeError("it exits as it is imported").with_traceback(error.__traceback__) from None


def part_class(kind: str, name: str, plugins: PluginHashes) -> Any:
    """A built-in part, or one from these plug-ins, which must have been loaded."""
    for plugin, module in (_loaded[sha256] for _, sha256 in plugins):
        part = catalogue.with_plugins((plugin,)).parts[kind].get(name)
        if part and part.file == plugin.name:
            return getattr(module, part.class_name)
    if not (part := catalogue.BUILT_IN.parts[kind].get(name)):
        raise UserError(f"This dqn-tui has no {kind} called {name[:40]!r}; upgrade it.")
    return getattr(importlib.import_module(part.file.removesuffix(".py").replace("/", ".")), part.class_name)
