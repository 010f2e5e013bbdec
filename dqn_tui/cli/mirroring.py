"""The flags of the commands that start training, for Weights & Biases."""

from dqn_tui.cli.arguments import Parser
from dqn_tui.runs import mirroring


def add_options(parser: Parser) -> None:
    text = "mirror the settings and curves to Weights & Biases"
    parser.add_argument("--wandb", type=mirroring.checked, metavar="PROJECT", help=text)
    text = "stop mirroring"
    parser.add_argument("--no-wandb", dest="wandb", action="store_const", const=mirroring.OFF, help=text)
