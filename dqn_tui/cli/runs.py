"""The commands that train and manage runs. Each takes the parsed options and gives the exit status."""

import time
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from dqn_tui.atari import games as game_names
from dqn_tui.atari import scores
from dqn_tui.atari.protocol import Protocol
from dqn_tui.cli import output
from dqn_tui.cli.options import given, on_terminal
from dqn_tui.config import importing, plugins, presets
from dqn_tui.runs import directory
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import Command, State
from dqn_tui.text.errors import UserError

if TYPE_CHECKING:
    from dqn_tui.runs.launch import Claim


def train(options: Namespace) -> int:
    from dqn_tui.runs import launch

    values = given(options)
    if "game" not in values:
        raise UserError(
            "Name a game, as in `dqn-tui --game SpaceInvaders`, or see a trained agent with `dqn-tui watch`."
        )
    chosen = presets.build(values, options.plugins)
    presets.check_used(options.plugins, [chosen])
    target, notes = launch.train(chosen, options.run_dir, options.plugins), []
    if game_names.is_gymnasium_id(options.typed_game):
        rules = Protocol.of(chosen, chosen.max_game_frames).describe()
        notes.append(f"{options.typed_game} only names the game. The rules are: {rules}.")
    usual = launch.usual_name(chosen)
    if isinstance(target, launch.Claim) and not options.run_dir and target.run.path.name != usual:
        notes.append(f"This is a new run; `dqn-tui resume {usual}` continues the earlier one.")
    return _open(target, options, " ".join(notes))


def resume(options: Namespace) -> int:
    from dqn_tui.runs import launch

    states = {State.STOPPED, State.CRASHED} | (
        {State.FINISHED} if hasattr(options, "steps") or options.config else set()
    )
    try:
        run = directory.find(options.run, lambda run: run.status().state in states)
    except UserError:
        run = directory.find(options.run)  # and say why that one cannot go on, or show it if it is live
    options.plugins = plugins.authorise(run, run.settings().plugins, options.plugins, run.plugins)
    return _open(launch.resume(run, given(options), options.plugins), options)


def attach(options: Namespace) -> int:
    return _open(directory.find(options.run), options)


def _open(target: Claim | Run, options: Namespace, note: str = "") -> int:
    """Show a run, first starting its trainer if it has been claimed for one."""
    run, claim = (target, None) if isinstance(target, Run) else (target.run, target)
    chosen = claim.settings if claim else run.settings()
    if not options.headless and on_terminal():
        trainer = claim.spawn() if claim else None  # first, so that torch loads while Textual does
        from dqn_tui.ui import session

        return session.open_dashboard(run, chosen, options.render, note, claim, trainer)

    from dqn_tui.runs import link, progress
    from dqn_tui.trainer import process

    intro = (f"{note}\n" if note else "") + f"Run directory: {run}\n"
    if claim:
        return process.headless(claim, intro)
    follower, printer = link.Follower(run, pictures=False), progress.Printer(chosen, intro)
    while (status := follower.next().status).state.alive:
        printer.show(status)
        time.sleep(0.2)
    printer.show(status)
    return int(status.state is State.CRASHED)


def _command(options: Namespace) -> int:
    from dqn_tui.runs import link

    run = directory.find(options.run, lambda run: run.status().state.alive, "live run")
    started = run.stored_status().started
    answer = link.send(run, Command(options.command))
    while options.command == "stop" and run.is_locked() and run.stored_status().started == started:
        time.sleep(0.02)
    print(f"{run}: {answer}")
    return 0


pause = unpause = save = _command


def stop(options: Namespace) -> int:
    from dqn_tui.sweeps import directory as sweeps
    from dqn_tui.sweeps import progress, stopping

    if not (sweep := options.run and sweeps.find(Path(options.run).expanduser())):
        return _command(options)
    stopping.stop(sweep)
    progress.print_outcome(sweep)
    return 0


def runs(options: Namespace) -> int:
    rows = [output.describe_run(run) for run in directory.all_runs(options.folder)]
    output.print_json(rows) if options.json else output.print_runs(rows, options.folder)
    return 0


def games(options: Namespace) -> int:
    papers = {name: scores.reference(name, Protocol()) for name in game_names.roms()}
    if options.json:
        output.print_json(
            [{"name": name, "rom": game_names.roms()[name], "paper": paper} for name, paper in papers.items()]
        )
    else:
        output.print_games(papers)
    return 0


def bench(options: Namespace) -> int:
    chosen = presets.build({"game": "SpaceInvaders"} | given(options), options.plugins)
    presets.check_used(options.plugins, [chosen])
    importing.load(options.plugins)

    from dqn_tui.trainer.bench import measure

    result = measure(chosen, output.print_activity, output.print_notice)
    output.print_activity("")
    output.print_json(result) if options.json else output.print_bench(result)
    return 0
