"""Reading which parts a Python file declares, and their settings, without running it.

So `--help` and a mistyped flag need no PyTorch, and a plug-in runs only where its parts are built.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from dqn_tui.config.fields import COMMON, Field
from dqn_tui.text.errors import UserError

_HUGE = 10**12
# Options of the commands that also take settings, and attributes that a part has already.
_RESERVED = {
    *("ablation", "categorical", "command", "config", "dir", "dry_run", "family", "folder", "games"),
    *("headless", "help", "jobs", "json", "name", "noisy", "part_settings", "plugin", "plugins", "presets"),
    *("progress", "ray", "render", "run", "run_dir", "seeds", "vary", "version"),
    *("actions", "architecture", "features", "scalars", "settings", "stack", "training"),
}


class Declaration(NamedTuple):
    """A class that derives from one of the four kinds of part."""

    kind: str  # the setting that chooses it
    class_name: str = ""
    name: str = ""  # empty for a base class, which cannot be chosen
    fields: Mapping[str, Field] = {}  # its settings, with those that it inherits
    file: str = ""
    line: int = 0


def classes(source: bytes, file: str) -> list[ast.ClassDef]:
    try:
        return [node for node in ast.parse(source, file).body if isinstance(node, ast.ClassDef)]
    except SyntaxError as error:
        raise UserError(f"{file}, line {error.lineno or 1}: {error.msg}; mend the plug-in.") from None


def base_names(node: ast.ClassDef) -> list[str]:
    return [ast.unparse(base).rpartition(".")[2] for base in node.bases]


def declare(node: ast.ClassDef, base: Declaration, file: str) -> Declaration:
    name, fields = "", dict(base.fields)
    for target, value in _assignments(node):
        where = f"{file}, line {value.lineno}"
        fields.pop(target, None)  # a plain value fixes a setting that was inherited
        if target == "name":
            name = value.value if isinstance(value, ast.Constant) and isinstance(value.value, str) else ""
            if not re.fullmatch(r"[A-Za-z][\w-]{0,39}", name, re.ASCII):
                raise UserError(f'{where}: a part\'s name is one word in quotes, such as "my_network".')
        elif isinstance(value, ast.Call) and ast.unparse(value.func).rpartition(".")[2] == "setting":
            if target in COMMON or target in _RESERVED or not re.fullmatch(r"[a-z][a-z\d_]*", target):
                raise UserError(f"{where}: {target} is taken, or is not in lower case; rename the setting.")
            try:
                keywords = {str(word.arg): ast.literal_eval(word.value) for word in value.keywords}
                fields[target] = _field(target, *map(ast.literal_eval, value.args), **keywords)
            except TypeError, ValueError, UserError:
                raise UserError(
                    f'{where}: write a setting as `setting(default, "what it is", least, most)`, in plain '
                    "numbers and text, with the default within the limits."
                ) from None
    return Declaration(base.kind, node.name, name, fields, file, node.lineno)


def _assignments(node: ast.ClassDef) -> Iterator[tuple[str, ast.expr]]:
    for statement in node.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=target)], value=value):
                yield target, value
            case ast.AnnAssign(target=ast.Name(id=target), value=ast.expr() as value):
                yield target, value


def _field(
    name: str,
    default: Any,
    description: str = "",
    least: float = -_HUGE,
    most: float = _HUGE,
    choices: tuple[str, ...] = (),
) -> Field:
    """The arguments are those of `setting` in `dqn/parts.py`."""
    kind = type(default)
    limits = (kind(least), kind(most)) if kind in (int, float) else (None, None)
    field = Field(name, kind, tuple(map(str, choices)), default, str(description), *limits)
    field.read(default, name)
    return field
