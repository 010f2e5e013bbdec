"""One setting as people type it: the one way to read the value of a flag, a TOML key or a keyword."""

from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec

from dqn_tui.config.settings import Settings
from dqn_tui.text import units
from dqn_tui.text.errors import UserError

USUAL_STICKINESS = 0.25  # Machado et al. 2018


class Field(msgspec.Struct, frozen=True):
    """One setting, described for the flags, the TOML keys and the messages."""

    name: str
    kind: type
    choices: tuple[str, ...]
    default: Any
    description: str
    least: float | None = None
    most: float | None = None
    hint: str = ""  # ends a refusal

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def expected(self) -> str:
        if self.choices:
            return " or ".join(self.choices)
        if self.kind is int:
            return f"a whole number from {self.least:,} to {self.most:,}"
        if self.kind is float:
            return f"a number from {self.least:g} to {self.most:g}"
        return "true or false" if self.kind is bool else "text"

    def read(self, value: object, label: str) -> Any:
        """The value of a flag or TOML key in this setting's type. `label` names it in a refusal."""
        try:
            return self._convert(value)
        except ValueError, OverflowError:
            hint = f"; {self.hint}" if self.hint else ""
            raise UserError(f"{label} must be {self.expected}, not {str(value)[:40]!r}{hint}.") from None

    def _convert(self, value: object) -> object:
        text = str(value).strip()
        if self.name == "sticky_actions":
            text = {"true": str(USUAL_STICKINESS), "false": "0"}.get(text.lower(), text)
        if self.kind is bool and text.lower() in ("true", "false"):
            return text.lower() == "true"
        if self.least is not None and self.most is not None:
            number = units.parse_count(text) if self.kind is int else float(text)
            if self.least <= number <= self.most:
                return number
        for choice in self.choices:
            if plain(choice) == plain(text):
                return choice
        if self.kind is str and isinstance(value, str) and not self.choices:
            return text
        raise ValueError(text)


def plain(name: str) -> str:
    """Names that differ only in case, or in `-` for `_`, are the same."""
    return name.lower().replace("-", "_")


def typed(name: str, value: Any) -> str:
    """The words that give a setting this value."""
    flag = name.replace("_", "-")
    if name == "plugins":
        return " ".join(f"--plugin {file} [{sha256[:8]}]" for file, sha256 in value)
    if isinstance(value, bool):
        return f"--{flag}" if value else f"--no-{flag}"
    if isinstance(value, int) and value >= 1000 and units.parse_count(units.count(value)) == value:
        return f"--{flag} {units.count(value)}"
    return f"--{flag} {value}"


def _describe(field: msgspec.structs.FieldInfo) -> Field:
    kind, meta = get_args(field.type)
    choices = get_args(kind) if get_origin(kind) is Literal else ()
    return Field(field.name, str if choices else kind, choices, field.default, meta.description, **meta.extra)


COMMON = {
    field.name: _describe(field)
    for field in msgspec.structs.fields(Settings)
    if get_origin(field.type) is Annotated
}
STATES = Field("states", int, (), 3000, "states to map", 100, 20_000)
