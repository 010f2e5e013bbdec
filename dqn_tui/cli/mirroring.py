"""The flags for Weights & Biases, of the commands that start training."""

from argparse import Namespace

from dqn_tui.cli.arguments import Parser
from dqn_tui.runs import mirroring
from dqn_tui.runs.anchor import Directory


def add_options(parser: Parser) -> None:
    text = "mirror the settings and curves to Weights & Biases"
    parser.add_argument("--wandb", type=mirroring.checked, metavar="PROJECT", help=text)
    text = "stop mirroring"
    parser.add_argument("--no-wandb", dest="wandb", action="store_const", const=mirroring.OFF, help=text)


def apply(options: Namespace, directory: Directory, starting: bool) -> None:
    """To a run or a sweep, which this command is either starting or only showing."""
    (mirroring.choose if starting else mirroring.refuse_change)(directory, getattr(options, "wandb", None))
