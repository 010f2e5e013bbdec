"""The grammar of the command line. Flags for settings are made from `Settings` itself."""

import argparse
import itertools
import os
import re
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import msgspec

import dqn_tui
from dqn_tui.atari import games
from dqn_tui.atari.protocol import NAMED
from dqn_tui.config import catalogue, plugins
from dqn_tui.config.catalogue import FIELDS
from dqn_tui.config.fields import STATES, USUAL_STICKINESS, Field
from dqn_tui.config.plugins import Plugin
from dqn_tui.config.settings import RESUMABLE
from dqn_tui.text import streams
from dqn_tui.text.errors import UserError, suggestion

COMMANDS = {
    "train": "train an agent; the word may be left out",
    "attach": "open the dashboard on a run or a sweep, live or not",
    "resume": "continue a run, or a sweep, from its last checkpoint",
    "runs": "list runs with their state, step, speed and score",
    "pause": "pause a live run",
    "unpause": "let a paused run go on",
    "save": "save a checkpoint of a live run, and keep its weights",
    "stop": "save a live run, or a sweep, and stop it",
    "eval": "score an agent, or random play, under a named protocol",
    "watch": "watch an agent play, with its values and saliency",
    "play": "play a game yourself, against the paper's scores",
    "record": "write a GIF of an agent playing",
    "embed": "map the states as an agent's last hidden layer sees them",
    "export": "write an agent as one small file of weights",
    "sweep": "train games × seeds × settings, here or on a Ray cluster",
    "report": "make the paper's tables and figures from a folder of runs",
    "games": "list the games",
    "bench": "measure how fast this machine trains",
    "help": "show this, or a command's options",
}
# The module that carries each out, where that is not `runs`.
_FAMILIES = dict.fromkeys(("watch", "play", "record", "embed", "export"), "agents")
_FAMILIES |= {"eval": "evaluation", "sweep": "sweeps", "report": "report"}
_JOBS = Field("jobs", int, (), None, "most cells at once (default: as many as fit)", 1, 1024)
_SECONDS = Field("seconds", float, (), 60, "most seconds of the game to record", 0.1, 1800)
_EPSILON = msgspec.structs.replace(
    FIELDS["eval_epsilon"], description="exploration (default: the protocol's)"
)
_METAVARS = {int: "N", float: "X"}


class _Parser(argparse.ArgumentParser):
    def __init__(self, command: str, code: tuple[Plugin, ...], **options: Any) -> None:
        prog = "dqn-tui" if command == "train" else f"dqn-tui {command}"
        layout = partial(argparse.RawDescriptionHelpFormatter, max_help_position=32)
        super().__init__(prog, allow_abbrev=False, formatter_class=layout, **options)
        self.set_defaults(command=command, family=_FAMILIES.get(command, "runs"), plugins=code)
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
        self.add_argument("--config", type=_path, metavar="FILE.toml", help="settings; flags override them")
        self.add_plugin()
        for field in self.fields.values():
            self.add_setting(field, shown=field.name in shown, default=default)

    def add_plugin(self) -> None:
        """`_plugins` reads it first, since the flags depend on it."""
        text = "run this file, for its parts"
        self.add_argument("--plugin", type=_name, action="append", metavar="FILE.py", help=text)

    def add_run(self, usual: str) -> None:
        text = f"a run's directory or name (default: {usual})"
        self.add_argument("run", nargs="?", type=_name, metavar="RUN", help=text)

    def add_game(self) -> None:
        """The game without its flag, in one word or several."""
        self.add_argument("words", nargs="*", help=argparse.SUPPRESS)

    def add_display(self) -> None:
        self.add_argument("--headless", action="store_true", help="print progress, with no dashboard")
        self.add_render()

    def add_render(self) -> None:
        self.add_argument(
            "--render", choices=("blocks", "ascii"), default="blocks", help="the game's picture"
        )

    def add_output(self, metavar: str, text: str, required: bool = True) -> None:
        self.add_argument("--output", "-o", type=_path, required=required, metavar=metavar, help=text)
        self.add_argument("--force", action="store_true", help="replace it if it exists")

    def add_json(self) -> None:
        self.add_argument("--json", action="store_true", help="print JSON and nothing else")

    def parse(self, arguments: Sequence[str]) -> argparse.Namespace:
        options, unknown = self.parse_known_args(arguments)
        if unknown:
            word = unknown[0].partition("=")[0]
            hint = suggestion(word, self._option_string_actions, f"see `{self.prog} --help`.")
            raise UserError(f"`{self.prog}` does not take {word[:60]!r}; {hint}")
        if words := getattr(options, "words", None):
            if words[0] in COMMANDS:
                raise UserError(f"The command comes first, as in `dqn-tui {words[0]} [options]`.")
            whole = " ".join([options.game, *words] if hasattr(options, "game") else words)
            if hasattr(options, "game") and not games.meant(whole):
                raise UserError(f"`{self.prog}` does not take {words[0][:60]!r}; see `{self.prog} --help`.")
            options.game = whole
        return options


def _name(text: str) -> str:
    """A path, or the name of something that is kept in a usual place."""
    if not text.strip():
        raise argparse.ArgumentTypeError("the path is empty")
    if (text := os.path.expanduser(text)).startswith("~"):  # noqa: PTH111
        return str(Path.cwd() / text)  # there is no such user, so it is a name like any other
    return text


def _path(text: str) -> Path:
    return Path(_name(text))


def _train_parser(code: tuple[Plugin, ...]) -> _Parser:
    commands = "\n".join(f"  {name:9}{text}" for name, text in COMMANDS.items())
    parser = _Parser(
        "train",
        code,
        usage="dqn-tui [--game] GAME [options]\n       dqn-tui COMMAND [options]",
        description=f"{dqn_tui.__doc__}\n\ncommands:\n{commands}",
        epilog="A step is one decision of the agent: 4 frames. Counts may be typed as 50M, 250k or 1e6.",
    )
    parser.add_argument("--version", action="version", version=f"dqn-tui {dqn_tui.__version__}")
    parser.add_argument(
        "--run-dir", type=_path, metavar="DIR", help="where the run is kept (default: in ./runs)"
    )
    parser.add_game()
    parser.add_display()
    parser.add_settings(parser.fields)
    return parser


def _add_run_options(parser: _Parser, command: str) -> None:
    if command in ("runs", "games", "bench"):
        parser.add_json()
    else:
        parser.add_run("the newest" if command in ("attach", "resume") else "the one that is live")
    if command == "runs":
        parser.add_argument(
            "folder", nargs="?", type=_path, default="runs", metavar="DIR", help="(default: runs)"
        )
    if command in ("attach", "resume"):
        parser.add_display()
    if command == "resume":
        parser.add_settings(RESUMABLE, default=False)
    if command == "bench":
        parser.add_game()
        parser.add_settings(("game", "preset", "envs", "device", "precision", "compile", "threads"))


def _add_agent_options(parser: _Parser, command: str) -> None:
    usual = {"play": "none; one gives advice", "watch": "bundled"}.get(command, "the newest run")
    text = f"a run, a weights file, `bundled`, or with --game, a DQN of SB3 or CleanRL (default: {usual})"
    parser.add_argument(
        "agent", nargs="?", default=usual if command == "watch" else None, metavar="AGENT", help=text
    )
    parser.add_setting(FIELDS["game"])
    parser.add_plugin()
    if command == "export":
        parser.add_output("FILE.safetensors", "the file to write")
        parser.add_argument("--exact", action="store_true", help="keep float32, at twice the size")
        return
    parser.add_setting(FIELDS["seed"], default=command not in ("watch", "play"))
    if command != "play":
        parser.add_setting(_EPSILON, "--epsilon", default=False)
    if command in ("watch", "play", "embed"):
        parser.add_render()
    if command == "eval":
        parser.add_argument("--random", action="store_true", help="the paper's random player, on --game")
        parser.add_argument("--protocol", choices=NAMED, help="the rules (default: the agent's own)")
        parser.add_setting(FIELDS["eval_episodes"], "--episodes")
        parser.add_setting(FIELDS["device"])
        parser.add_json()
    if command == "record":
        parser.add_output("FILE.gif", "the file to write")
        parser.add_setting(_SECONDS)
    if command == "embed":
        parser.add_output("FILE.png", "write a figure, in place of opening the map", required=False)
        parser.add_setting(STATES)


def _add_report_options(parser: _Parser, _: str) -> None:
    text = "a sweep, or any folder of runs (default: runs)"
    parser.add_argument("folder", nargs="?", type=_path, default="runs", metavar="DIR", help=text)
    parser.add_output("FOLDER", "where the files go (default: DIR/report)", required=False)


def _add_sweep_options(parser: _Parser, _: str) -> None:
    parser.usage = "dqn-tui sweep --games GAME... [options] [settings]\n       dqn-tui sweep DIR"
    parser.epilog = "Every setting of `dqn-tui --help` is also taken, and goes to all the cells."
    parser.add_argument("folder", nargs="?", type=_path, metavar="DIR", help="a sweep to show and continue")
    for flag, metavar, text in (
        ("--games", "GAME", "games, nature49 or atari57"),
        ("--seeds", "N", "seeds, or ranges such as 0-4 (default 0)"),
        ("--presets", "NAME", "agents (default nature)"),
        ("--vary", "SETTING=A,B", "values of any setting"),
    ):
        parser.add_argument(flag, nargs="+", action="extend", default=[], metavar=metavar, help=text)
    parser.add_argument("--ablation", action="store_true", help="the paper's replay × target grid")
    parser.add_argument("--dir", type=_path, metavar="DIR", help="where it is kept (default: in ./sweeps)")
    parser.add_setting(_JOBS, default=False)
    parser.add_argument("--ray", metavar="ADDRESS", help="run on this Ray cluster: HOST:PORT or auto")
    parser.add_argument("--dry-run", action="store_true", help="list the cells and their needs")
    parser.add_display()
    parser.add_settings(("steps", "device", "threads"))


def _plugins(arguments: Sequence[str]) -> tuple[Plugin, ...]:
    parser = _Parser("train", (), add_help=False)
    parser.add_plugin()
    return plugins.read(parser.parse_known_args(arguments)[0].plugin or ())


def _split(arguments: Sequence[str]) -> tuple[str, Sequence[str]]:
    """The command, and its own arguments."""
    words = list(itertools.takewhile(lambda word: not word.startswith("-"), arguments))
    if words and words[0] in COMMANDS:
        return words[0], arguments[1:]
    if not words or games.meant(words[0]) or games.meant(" ".join(words)):
        return "train", arguments
    hint = suggestion(words[0], [*COMMANDS, *games.roms()], "`dqn-tui help` and `dqn-tui games` list them.")
    raise UserError(f"There is no command or game called {words[0][:60]!r}; {hint}")


def _is_only_a_game(word: str | None) -> bool:
    """Whether it names a game, and no file or run."""
    from dqn_tui.runs import directory

    return bool(word and games.meant(word) and not os.path.lexists(word) and not directory.named(word))


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    code = _plugins(arguments)
    if arguments and arguments[0] == "help":
        topic = [word for word in arguments[1:2] if word != "help"]
        arguments = [*topic, *arguments[2:], "--help"]
    command, arguments = _split(arguments)
    if command == "train":
        return _train_parser(code).parse(arguments)
    parser = _Parser(command, code, description=f"{COMMANDS[command][0].upper()}{COMMANDS[command][1:]}.")
    adders = {
        "runs": _add_run_options,
        "evaluation": _add_agent_options,
        "agents": _add_agent_options,
        "sweeps": _add_sweep_options,
        "report": _add_report_options,
    }
    adders[parser.get_default("family")](parser, command)
    options = parser.parse(arguments)
    plays_alone = command == "play" or getattr(options, "random", False)
    if plays_alone and not hasattr(options, "game") and _is_only_a_game(options.agent):
        options.game, options.agent = options.agent, None
    return options
