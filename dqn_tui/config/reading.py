"""Reading settings from a TOML file or from keywords."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from dqn_tui.config.catalogue import FIELDS, KINDS
from dqn_tui.config.fields import COMMON, Field
from dqn_tui.config.settings import PluginHashes, Value
from dqn_tui.text.errors import UserError, suggestion

MAX_CONFIG_BYTES = 100_000


def load_toml(path: Path) -> dict[str, Any]:
    """A file's keys and values, not yet checked."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
        if len(data) > MAX_CONFIG_BYTES:
            raise UserError(f"{path} is over {MAX_CONFIG_BYTES:,} bytes; give a TOML file of settings.")
        return tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise UserError(f"Cannot read {path} ({error.strerror}); check the path.") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(f'{path} is not valid TOML: {error}; write lines like steps = "50M".') from None


def read_table(
    table: Mapping[str, object], source: object, fields: Mapping[str, Field] = FIELDS
) -> dict[str, Any]:
    """Settings by name, each checked. `source` says in a refusal where they came from."""
    values = {}
    for key, value in table.items():
        name = key.strip().lower().replace("-", "_")
        if isinstance(value, dict):
            raise UserError(f"{source} has a [{key}] table; put every setting at the top level.")
        if name == "plugin":
            raise UserError(f"A file of settings cannot ask for code to run; move {key} to --plugin FILE.py.")
        if name == "wandb":
            raise UserError(f"A file of settings cannot send a run anywhere; move {key} to --wandb PROJECT.")
        if name not in fields:
            hint = suggestion(name, fields, "`dqn-tui --help` lists the settings.")
            raise UserError(f"{source} has the unknown key {key!r}; {hint}")
        if name in values:
            raise UserError(f"{source} sets {name} twice; keep one.")
        values[name] = fields[name].read(value, f"{key} in {source}")
    return values


def take_plugins(table: dict[str, Any], source: object) -> PluginHashes:
    """Remove, and give, the record of its plug-ins that a run's own `config.toml` has."""
    try:
        hashes: PluginHashes = msgspec.convert(table.pop("plugins", ()), PluginHashes)
    except msgspec.ValidationError:
        raise UserError(f"plugins in {source} is a run's own record; name a plug-in with --plugin.") from None
    return hashes


def read_without_plugins(table: Mapping[str, Any], source: object) -> dict[str, Any]:
    """As `read_table`, for a run whose plug-ins are not at hand. What they declare is taken as it stands."""
    declared = {key: value for key, value in table.items() if key in KINDS or key not in COMMON}
    try:
        msgspec.convert(declared, dict[str, Value])
    except msgspec.ValidationError:
        raise UserError(f"{source} has a value that is no number, switch or text; undo the edit.") from None
    return read_table({key: value for key, value in table.items() if key not in declared}, source) | declared
