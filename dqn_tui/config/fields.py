"""Settings as people type them: the one way to read a flag, a TOML key or a keyword."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec

from dqn_tui.config.settings import Settings
from dqn_tui.text import units
from dqn_tui.text.errors import UserError, suggestion

USUAL_STICKINESS = 0.25  # Machado et al. 2018
MAX_CONFIG_BYTES = 100_000


class Field(msgspec.Struct, frozen=True):
    """One setting, described for the flags, the TOML keys and the messages."""

    name: str
    kind: type
    choices: tuple[str, ...]
    default: Any
    description: str
    least: float | None
    most: float | None

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def typed(self, value: object) -> str:
        """The words that give it this value."""
        if isinstance(value, bool):
            return self.flag if value else f"--no-{self.flag[2:]}"
        if isinstance(value, int) and value >= 1000 and units.parse_count(units.count(value)) == value:
            return f"{self.flag} {units.count(value)}"
        return f"{self.flag} {value}"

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
            raise UserError(f"{label} must be {self.expected}, not {str(value)[:40]!r}.") from None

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
        if text.lower() in self.choices:
            return text.lower()
        if self.kind is str and isinstance(value, str) and not self.choices:
            return text
        raise ValueError(text)


def _describe(field: msgspec.structs.FieldInfo) -> Field:
    kind, meta = get_args(field.type)
    choices = get_args(kind) if get_origin(kind) is Literal else ()
    return Field(field.name, str if choices else kind, choices, field.default, meta.description, **meta.extra)


FIELDS = {field.name: _describe(field) for field in msgspec.structs.fields(Settings)}
STATES = Field("states", int, (), 3000, "states to map", 100, 20_000)


def read_toml(path: Path) -> dict[str, Any]:
    """The settings that a TOML file gives, each checked."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
        if len(data) > MAX_CONFIG_BYTES:
            raise UserError(f"{path} is over {MAX_CONFIG_BYTES:,} bytes; give a TOML file of settings.")
        table = tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise UserError(f"Cannot read {path} ({error.strerror}); check the path.") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(f'{path} is not valid TOML: {error}; write lines like steps = "50M".') from None
    return read_table(table, str(path))


def read_table(table: Mapping[str, object], source: str) -> dict[str, Any]:
    """Settings by name, each checked. `source` says in a refusal where they came from."""
    values = {}
    for key, value in table.items():
        name = key.strip().lower().replace("-", "_")
        if isinstance(value, dict):
            raise UserError(f"{source} has a [{key}] table; put every setting at the top level.")
        if name not in FIELDS:
            hint = suggestion(name, FIELDS, "`dqn-tui --help` lists the settings.")
            raise UserError(f"{source} has the unknown key {key!r}; {hint}")
        if name in values:
            raise UserError(f"{source} sets {name} twice; keep one.")
        values[name] = FIELDS[name].read(value, f"{key} in {source}")
    return values


def differences(old: Settings, new: Settings) -> dict[str, str]:
    """For each setting that differs, words such as `--seed 0 (not 1)`."""
    pairs = {name: (getattr(old, name), getattr(new, name)) for name in FIELDS}
    return {name: f"{FIELDS[name].flag} {a} (not {b})" for name, (a, b) in pairs.items() if a != b}
