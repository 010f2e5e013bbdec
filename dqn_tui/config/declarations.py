"""Reading which parts a Python file declares, and their settings, without running it.

So `--help` and a mistyped flag need no PyTorch, and a plug-in runs only where its parts are built.
"""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeGuard

from dqn_tui.config.fields import COMMON, Field
from dqn_tui.text.errors import UserError

_HUGE = 10**12
# Options of the commands that also take settings, and attributes that a part has already.
_RESERVED = {
    *("ablation", "categorical", "command", "config", "dir", "dry_run", "family", "folder", "games"),
    *("headless", "help", "jobs", "json", "name", "noisy", "part_settings", "plugin", "plugins", "presets"),
    *("progress", "ray", "render", "run", "run_dir", "seeds", "vary", "version"),
    *("agent", "exact", "force", "output", "random", "seconds", "states", "typed_game"),
    *("actions", "architecture", "features", "pixels", "scalars", "settings", "stack", "training"),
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
    return [node for node in ast.parse(source, file).body if isinstance(node, ast.ClassDef)]


def check_syntax(source: bytes, file: str) -> None:
    """By compiling, since some faults, such as a `return` outside a function, get past the parser."""
    try:
        compile(source, file, "exec", dont_inherit=True)
    except SyntaxError as error:
        raise UserError(f"{file}, line {error.lineno or 1}: {error.msg}; mend the plug-in.") from None


def check_placement(source: bytes, file: str, parts: Sequence[Declaration]) -> None:
    """Refuse what would be passed over in silence. `parts` are the file's classes that derive from a part."""
    tree, lines = ast.parse(source, file), {part.line for part in parts}
    nodes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    declared = {value for node in nodes if node.lineno in lines for _, value in _assignments(node)}
    for call in ast.walk(tree):
        if _is_setting(call) and call not in declared:
            raise UserError(
                f"{file}, line {call.lineno}: a setting belongs directly in the class of a part, as in "
                "`depth = setting(2)`."
            )
    for part in parts:
        if later := [node for node in nodes if node.name == part.class_name and node.lineno > part.line]:
            raise UserError(
                f"{file}, line {later[0].lineno}: there are two classes {part.class_name}; rename one."
            )


def base_names(node: ast.ClassDef) -> list[str]:
    return [ast.unparse(base).rpartition(".")[2] for base in node.bases]


def declare(node: ast.ClassDef, bases: Sequence[Declaration], file: str) -> Declaration:
    name, fields = "", {key: field for base in reversed(bases) for key, field in base.fields.items()}
    for target, value in _assignments(node):
        where = f"{file}, line {value.lineno}"
        fields.pop(target, None)  # a plain value fixes a setting that was inherited
        if target == "name":
            name = value.value if isinstance(value, ast.Constant) and isinstance(value.value, str) else ""
            if not re.fullmatch(r"[A-Za-z][\w-]{0,39}", name, re.ASCII):
                raise UserError(f'{where}: a part\'s name is one word in quotes, such as "my_network".')
        elif _is_setting(value):
            # A part that has `noise_scale` makes the weights noisy, which is for `Noisy` and its heirs.
            claims_noise = target == "noise_scale" and not any(target in base.fields for base in bases)
            if target in COMMON or target in _RESERVED or (claims_noise and node.name != "Noisy"):
                raise UserError(f"{where}: dqn-tui uses the name {target} itself; rename the setting.")
            if not re.fullmatch(r"(?!no_)[a-z][a-z\d_]*", target, re.ASCII):
                raise UserError(
                    f"{where}: a setting is in lower case, and does not begin with no_; rename {target}."
                )
            try:
                keywords = {str(word.arg): ast.literal_eval(word.value) for word in value.keywords}
                fields[target] = _field(target, *map(ast.literal_eval, value.args), **keywords)
            except TypeError, ValueError, OverflowError, UserError:
                raise UserError(
                    f'{where}: write a setting as `setting(default, "what it is", least, most)`, in plain '
                    "numbers and text, with the default within the limits, and with choices only for text."
                ) from None
    return Declaration(bases[0].kind, node.name, name, fields, file, node.lineno)


def _is_setting(node: ast.AST) -> TypeGuard[ast.Call]:
    return isinstance(node, ast.Call) and ast.unparse(node.func).rpartition("parts.")[2] == "setting"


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
    if choices and (kind is not str or isinstance(choices, str)):
        raise ValueError(choices)
    limits = (kind(least), kind(most)) if kind in (int, float) else (None, None)
    field = Field(name, kind, tuple(map(str, choices)), default, str(description), *limits)
    field.read(default, name)
    return field
