"""The `fork` command."""

from argparse import Namespace
from typing import TYPE_CHECKING

from dqn_tui.cli import mirroring, runs
from dqn_tui.cli.arguments import Parser, name, path
from dqn_tui.cli.options import given
from dqn_tui.config import importing
from dqn_tui.config.plugins import Plugin
from dqn_tui.config.settings import Settings
from dqn_tui.runs import directory, files, fork_settings, labels, launch, link
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import Command
from dqn_tui.text import units
from dqn_tui.text.errors import UserError

if TYPE_CHECKING:
    from dqn_tui.runs.fork_state import Start

_FIXED = ("game", "preset", "held_out_states", "network", "head", "frame_stack")  # left out of the help


def add_options(parser: Parser, _: str) -> None:
    text = "a run, or RUN@2M, RUN@best or RUN@latest (default: the newest)"
    parser.add_argument("run", nargs="?", type=name, metavar="RUN", help=text)
    parser.add_argument(
        "--run-dir", type=path, metavar="DIR", help="where the fork is kept (default: in ./runs)"
    )
    parser.add_argument(
        "--name", default="", metavar="TEXT", help="a label for the fork, in lists and charts"
    )
    parser.add_display()
    mirroring.add_options(parser)
    parser.add_settings([field for field in parser.fields if field not in _FIXED], default=False)


def fork(options: Namespace) -> int:
    from dqn_tui.runs import fork_state, forking, timeline, trained_settings

    typed, moment = timeline.split(options.run)
    parent, label = directory.find(typed), labels.checked(options.name)
    trained_settings.check(parent, old := parent.settings())
    new, code = fork_settings.choose(parent, old, given(options), options.plugins)
    forking.check_directory(parent, options.run_dir)
    lag = _catch_up(parent) if moment in (None, "latest") else ""

    start = fork_state.start_at(parent, old, moment)
    _check_shapes(start, new, code)
    against = fork_settings.against_replay(old, new, code)
    start = fork_state.adapted(start, new, keep_replay=not (start.from_snapshot or against))
    run, step = forking.write(start, new, code, options.run_dir, label), start.header.step

    notes = (lag, timeline.note(parent, moment, step), _describe(start, new, against))
    claim = launch.Claim(run, new, code)
    try:
        return runs.open_run(claim, options, units.printable(" ".join(filter(None, notes))))
    except UserError:  # the trainer turned the settings down, and the same command should work once mended
        with run.locking() as held:
            if held and list(run.states().values()) == [step]:
                forking.discard(run)
        files.remove_empty(run.path)
        raise


def _describe(start: Start, new: Settings, against_replay: list[str]) -> str:
    flags = " ".join(fork_settings.changed(start.settings, new).values())
    said = f"Forked {start.parent} at step {start.header.step:,}, with {flags or 'no change'}."
    refill = f"so the fork plays {start.header.steps_to_refill:,} steps to refill one before it learns"
    if start.from_snapshot:
        return f"{said} A snapshot has no replay, {refill}."
    return (
        f"{said} Its replay does not suit {' '.join(against_replay)}, {refill}." if against_replay else said
    )


def _catch_up(parent: Run) -> str:
    """Have a live parent save, so that the fork begins where it is now. Gives a note if it cannot."""
    if parent.status().state.alive:
        try:
            link.send(parent, Command("checkpoint"))
        except UserError:
            return f"{parent} could not be made to save, so the fork begins from what it last wrote."
    return ""


def _check_shapes(start: Start, new: Settings, code: tuple[Plugin, ...]) -> None:
    """PyTorch is imported only if a shape may have changed."""
    if flags := " ".join(fork_settings.against_weights(start.settings, new, code)):
        from dqn_tui.agents import transplant
        from dqn_tui.runs import tensorfile

        importing.load(code)
        if misfits := transplant.misfits(tensorfile.under("online.", start.arrays), new):
            cause = f"A fork keeps the shapes of its parent's layers, and {flags} would change {misfits[0]}"
            raise fork_settings.refusal(start.parent, cause)
