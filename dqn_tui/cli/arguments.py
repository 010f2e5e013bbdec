"""The arguments that commands share. Flags for settings are made from `Settings` itself."""

import argparse
import os
import re
import sys
from collections.abc import Container, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import msgspec

from dqn_tui.atari import games
from dqn_tui.config import catalogue
from dqn_tui.config.catalogue import FIELDS
from dqn_tui.config.fields import USUAL_STICKINESS, Field
from dqn_tui.config.plugins import Plugin
from dqn_tui.text import streams
from dqn_tui.text.errors import UserError, suggestion

_METAVARS = {int: "N", float: "X"}


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, code: tuple[Plugin, ...], **options: Any) -> None:
        prog = "dqn-tui" if command == "train" else f"dqn-tui {command}"
        layout = partial(argparse.RawDescriptionHelpFormatter, max_help_position=32)
        super().__init__(prog, allow_abbrev=False, formatter_class=layout, **options)
        self.set_defaults(command=command, plugins=code)
        self.fields = catalogue.with_plugins(code).fields

    def error(self, message: str) -> NoReturn:
        message = message.removeprefix("argument ").replace(": expected one argument", " needs a value")
        message = re.sub("the following arguments are required: ([^/]*).*", r"\1 is needed", message)
        raise UserError(f"{message}; see `{self.prog} --help`.")

    def print_help(self, file: object = None) -> None:
        streams.write_codes(sys.stdout, self.format_help())

    def add_setting(self, field: Field, flag: str = "", shown: bool = True, default: bool = True) -> None:
        """A setting that is not given stays out of the result, so that it overrides nothing."""
        flag, value = flag or field.flag, field.default
        note = f" (default {value:,})" if type(value) is int else f" (default {value})"
        text = field.description + (note if default and field.name != "game" else "")
        options: dict[str, Any] = {
            "dest": field.name,
            "help": text.replace("%", "%%") if shown else argparse.SUPPRESS,
        }
        if field.kind is bool:
            options["action"] = argparse.BooleanOptionalAction
        else:
            options["type"] = partial(field.read, label=flag)
            options["metavar"] = "|".join(field.choices) or _METAVARS.get(field.kind, field.name.upper())
        if field.name == "sticky_actions":
            options |= {"nargs": "?", "const": USUAL_STICKINESS}
        self.add_argument(flag, default=argparse.SUPPRESS if field.name in self.fields else value, **options)

    def add_settings(self, shown: Iterable[str], default: bool = True) -> None:
        self.add_argument("--config", type=path, metavar="FILE.toml", help="settings; flags override them")
        self.add_plugin()
        for field in self.fields.values():
            self.add_setting(field, shown=field.name in shown, default=default)

    def add_plugin(self) -> None:
        """It is read first, since the flags depend on it."""
        text = "run this file, for its parts"
        self.add_argument("--plugin", type=name, action="append", metavar="FILE.py", help=text)

    def add_run(self, usual: str) -> None:
        text = f"a run's directory or name (default: {usual})"
        self.add_argument("run", nargs="?", type=name, metavar="RUN", help=text)

    def add_agent(self, usual: str) -> None:
        text = f"a run, a weights file, `bundled`, or with --game, a DQN of SB3 or CleanRL (default: {usual})"
        self.add_argument("agent", nargs="?", metavar="AGENT", help=text)
        self.add_setting(FIELDS["game"])
        self.add_plugin()

    def add_epsilon(self) -> None:
        text = "exploration (default: the protocol's)"
        field = msgspec.structs.replace(FIELDS["eval_epsilon"], description=text)
        self.add_setting(field, "--epsilon", default=False)

    def add_game(self) -> None:
        """The game without its flag, in one word or several."""
        self.add_argument("words", nargs="*", help=argparse.SUPPRESS)

    def add_display(self) -> None:
        self.add_argument("--headless", action="store_true", help="print progress, with no dashboard")
        self.add_render()

    def add_render(self) -> None:
        modes = ("auto", "pixels", "sextants", "blocks", "ascii")
        text = "the game's picture (default: auto, the best that the terminal says it can draw)"
        self.add_argument("--render", choices=modes, default="auto", help=text)

    def add_output(self, metavar: str, text: str, required: bool = True) -> None:
        self.add_argument("--output", "-o", type=path, required=required, metavar=metavar, help=text)
        self.add_argument("--force", action="store_true", help="replace it if it exists")

    def add_json(self) -> None:
        self.add_argument("--json", action="store_true", help="print JSON and nothing else")

    def parse(self, arguments: Sequence[str], commands: Container[str]) -> argparse.Namespace:
        options, unknown = self.parse_known_args(arguments)
        if unknown:
            word = unknown[0].partition("=")[0]
            hint = suggestion(word, self._option_string_actions, f"see `{self.prog} --help`.")
            raise UserError(f"`{self.prog}` does not take {word[:60]!r}; {hint}")
        if words := getattr(options, "words", None):
            if words[0] in commands:
                raise UserError(f"The command comes first, as in `dqn-tui {words[0]} [options]`.")
            whole = " ".join([options.game, *words] if hasattr(options, "game") else words)
            if hasattr(options, "game") and not games.meant(whole):
                raise UserError(f"`{self.prog}` does not take {words[0][:60]!r}; see `{self.prog} --help`.")
            options.game = whole
        return options


def name(text: str) -> str:
    """A path, or the name of something that is kept in a usual place."""
    if not text.strip():
        raise argparse.ArgumentTypeError("the path is empty")
    if (text := os.path.expanduser(text)).startswith("~"):  # noqa: PTH111
        return str(Path.cwd() / text)  # there is no such user, so it is a name like any other
    return text


def path(text: str) -> Path:
    return Path(name(text))
