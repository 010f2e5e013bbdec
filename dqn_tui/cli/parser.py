"""The commands. Each has a module with its `add_options`, and a function of its name that carries it out."""

import argparse
import importlib
import itertools
import os
from collections.abc import Sequence

import dqn_tui
from dqn_tui.atari import games
from dqn_tui.cli import mirroring
from dqn_tui.cli.arguments import Parser, path
from dqn_tui.config import plugins
from dqn_tui.config.plugins import Plugin
from dqn_tui.text.errors import UserError, suggestion

COMMANDS = {
    "train": "train an agent; the word may be left out",
    "attach": "open the dashboard on a run or a sweep, live or not",
    "resume": "continue a run, or a sweep, from its last checkpoint",
    "runs": "list runs with their state, step, speed and score",
    "compare": "lay the curves of runs over each other",
    "doctor": "say whether a run is working, or check this machine",
    "fork": "start a new run from another, with some settings changed",
    "clean": "show what runs take on disk, and free some of it",
    "pause": "pause a live run",
    "unpause": "let a paused run go on",
    "save": "save a checkpoint of a live run, and keep its weights",
    "stop": "save a live run, or a sweep, and stop it",
    "eval": "score an agent, or random play, under a named protocol",
    "watch": "watch an agent play, with its values and saliency",
    "play": "play a game yourself, against the paper's scores",
    "record": "write a GIF of an agent playing",
    "embed": "map the states as an agent's last hidden layer sees them",
    "explain": "walk through one real update, a key at a time",
    "export": "write an agent as one small file of weights",
    "sweep": "train games × seeds × settings, here or on a Ray cluster",
    "report": "make tables and figures from runs and sweeps",
    "games": "list the games",
    "bench": "measure how fast this machine trains",
    "help": "show this, or a command's options",
}
# The module that carries each out, where that is not `runs`.
_FAMILIES = dict.fromkeys(("watch", "play", "record", "embed", "export"), "agents")
_FAMILIES |= {"eval": "evaluation", "sweep": "sweeps", "report": "report"}
_FAMILIES |= {command: command for command in ("compare", "doctor", "fork", "clean", "explain")}


_USAGE = """dqn-tui                            the home screen, with all your runs
       dqn-tui [--game] GAME [options]
       dqn-tui COMMAND [options]"""


def _description() -> str:
    commands = "\n".join(f"  {name:9}{text}" for name, text in COMMANDS.items())
    return f"{dqn_tui.__doc__}\n\ncommands:\n{commands}"


def usage() -> str:
    """The help, without the settings."""
    return f"usage: {_USAGE}\n\n{_description()}\n\n`dqn-tui --help` also lists the settings."


def _home_options(arguments: Sequence[str]) -> argparse.Namespace | None:
    """If nothing was given but how to draw."""
    parser = Parser("train", (), add_help=False)
    parser.set_defaults(family="home", command="home", display=tuple(arguments))
    parser.add_render()
    options, others = parser.parse_known_args(arguments)
    return None if others else options


def _train_parser(code: tuple[Plugin, ...]) -> Parser:
    parser = Parser(
        "train",
        code,
        usage=_USAGE,
        description=_description(),
        epilog="A step is one decision of the agent: 4 frames. Counts may be typed as 50M, 250k or 1e6.",
    )
    parser.set_defaults(family="runs")
    parser.add_argument("--version", action="version", version=f"dqn-tui {dqn_tui.__version__}")
    parser.add_argument(
        "--run-dir", type=path, metavar="DIR", help="where the run is kept (default: in ./runs)"
    )
    parser.add_argument("--name", metavar="TEXT", help="a label for the run, in lists and charts")
    parser.add_argument("--from", dest="origin", metavar="AGENT", help="start from these weights")
    mirroring.add_options(parser)
    parser.add_game()
    parser.add_display()
    parser.add_settings(parser.fields)
    return parser


def _plugins(arguments: Sequence[str]) -> tuple[Plugin, ...]:
    parser = Parser("train", (), add_help=False)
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
    if all(word.startswith("--render") for word in arguments[:1]) and (home := _home_options(arguments)):
        return home
    command, arguments = _split(arguments)
    if command == "train":
        return _train_parser(code).parse(arguments, COMMANDS)
    parser = Parser(command, code, description=f"{COMMANDS[command][0].upper()}{COMMANDS[command][1:]}.")
    parser.set_defaults(family=(family := _FAMILIES.get(command, "runs")))
    importlib.import_module(f"dqn_tui.cli.{family}").add_options(parser, command)
    options = parser.parse(arguments, COMMANDS)
    plays_alone = command == "play" or getattr(options, "random", False)
    if plays_alone and not hasattr(options, "game") and _is_only_a_game(options.agent):
        options.game, options.agent = options.agent, None
    return options
