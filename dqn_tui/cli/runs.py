"""The commands that train and manage runs. Each takes the parsed options and gives the exit status."""

import contextlib
import functools
import sys
import time
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from dqn_tui.atari import games as game_names
from dqn_tui.atari import scores
from dqn_tui.atari.protocol import Protocol
from dqn_tui.cli import mirroring, output, targets
from dqn_tui.cli.arguments import Parser, path
from dqn_tui.cli.options import agreed, given, on_terminal
from dqn_tui.config import importing, plugins, presets
from dqn_tui.config.settings import RESUMABLE
from dqn_tui.runs import labels, registry
from dqn_tui.runs.directory import RUNS, Run
from dqn_tui.runs.messages import Command, State, Verb
from dqn_tui.text import streams, units
from dqn_tui.text.errors import UserError

if TYPE_CHECKING:
    from dqn_tui.runs.launch import Claim
    from dqn_tui.sweeps.directory import Sweep


def add_options(parser: Parser, command: str) -> None:
    if command in ("runs", "games", "bench"):
        parser.add_json()
    else:
        parser.add_run("the newest" if command in ("attach", "resume") else "the one that is live")
    if command == "runs":
        parser.add_argument("folder", nargs="?", type=path, metavar="DIR", help="(default: runs)")
        parser.add_argument(
            "--all", action="store_true", help="every run that this account has started, wherever it is"
        )
    if command in ("attach", "resume"):
        parser.add_display()
    if command == "resume":
        parser.add_argument("--name", metavar="TEXT", help="a new label for the run")
        mirroring.add_options(parser)
        parser.add_settings(RESUMABLE, default=False)
    if command == "bench":
        parser.add_game()
        parser.add_settings(("game", "preset", "envs", "device", "precision", "compile", "threads"))


def train(options: Namespace) -> int:
    from dqn_tui.runs import launch

    values = given(options)
    if "game" not in values:
        raise UserError(
            "Name a game, as in `dqn-tui --game SpaceInvaders`, or see a trained agent with `dqn-tui watch`."
        )
    chosen = presets.build(values, options.plugins)
    presets.check_used(options.plugins, [chosen])
    if options.origin is None:
        target = launch.train(chosen, options.run_dir, options.plugins, options.name)
    else:
        from dqn_tui.agents import initial

        target = initial.train(options.origin, chosen, options.run_dir, options.plugins, options.name)
    notes = []
    if game_names.is_gymnasium_id(options.typed_game):
        rules = Protocol.of(chosen, chosen.max_game_frames).describe()
        notes.append(f"{options.typed_game} only names the game. The rules are: {rules}.")
    usual = launch.usual_name(chosen)
    if isinstance(target, launch.Claim) and not options.run_dir and target.run.path.name != usual:
        notes.append(f"This is a new run; `dqn-tui resume {usual}` continues the earlier one.")
    return open_run(target, options, " ".join(notes))


def resume(options: Namespace) -> int:
    from dqn_tui.runs import launch, link

    states = {State.STOPPED, State.CRASHED} | (
        {State.FINISHED} if hasattr(options, "steps") or options.config else set()
    )
    try:
        run = targets.find(options.run, lambda run: run.status().state in states)
    except UserError:
        run = targets.find(options.run)  # and say why that one cannot go on, or show it if it is live
    if not isinstance(run, Run):
        return _resume_sweep(run, options)
    options.plugins = plugins.authorise(run, run.settings().plugins, options.plugins, run.plugins)
    changes, label = given(options), options.name and labels.checked(options.name)
    if "replay_capacity" in changes and not options.headless and on_terminal():
        _confirm_capacity(run, changes, options)
    target = launch.labelled(launch.resume(run, changes, options.plugins), label)
    if target is run and run.status().state is State.PAUSED:
        link.send(run, Command("unpause"))
    return open_run(target, options)


def _confirm_capacity(run: Run, changes: dict[str, object], options: Namespace) -> None:
    capacity = presets.build(
        presets.overlay(run.settings().values(), changes), options.plugins
    ).replay_capacity
    status = run.status()
    if status.state.alive or status.replay_size <= capacity:
        return
    if not agreed(
        f"{run} has {status.replay_size:,} transitions stored, and a replay of {capacity:,} deletes "
        f"the oldest {status.replay_size - capacity:,} for good. Go on?"
    ):
        raise UserError(f"{run} is as it was; leave out --replay-capacity to keep its replay.")


def _resume_sweep(sweep: Sweep, options: Namespace) -> int:
    from dqn_tui.cli import parser, sweeps

    if given(options):
        raise UserError(f"{sweep} is a sweep; to change its settings, give them to `dqn-tui sweep`.")
    if options.name is not None:
        raise UserError(f"{sweep} is a sweep, which goes by its directory's name; leave out --name.")
    same = parser.parse(["sweep"])
    vars(same).update(vars(options), folder=sweep.path)
    return sweeps.sweep(same)


def attach(options: Namespace) -> int:
    target = targets.find(options.run)
    registry.adopt(target.path)
    return open_run(target, options) if isinstance(target, Run) else _show_sweep(target, options)


def _show_sweep(sweep: Sweep, options: Namespace) -> int:
    """Unlike `dqn-tui sweep`, this starts nothing."""
    from dqn_tui.sweeps import progress

    if not options.headless and on_terminal():
        from dqn_tui.ui import session

        session.open_sweep(sweep, options.render)
    else:
        printer = progress.Printer(sweep)
        while printer.show().alive:
            time.sleep(0.5)
    return progress.print_outcome(sweep)


def open_run(target: Claim | Run, options: Namespace, note: str = "") -> int:
    """Show a run, first starting its trainer if it has been claimed for one."""
    run, claim = (target, None) if isinstance(target, Run) else (target.run, target)
    mirroring.apply(options, run, starting=bool(claim))
    chosen = claim.settings if claim else run.settings()
    if not options.headless and on_terminal():
        trainer = claim.spawn() if claim else None  # first, so that torch loads while Textual does
        from dqn_tui.ui import session

        return session.open_dashboard(run, chosen, options.render, note, claim, trainer)

    from dqn_tui.runs import link, progress
    from dqn_tui.trainer import process

    intro = (f"{note}\n" if note else "") + f"Run directory: {units.printable(str(run))}\n"
    if claim:
        return process.headless(claim, intro)
    follower = link.Follower(run, pictures=False)
    printer = progress.Printer(chosen, intro, functools.partial(streams.write_codes, sys.stdout))
    while (status := follower.next().status).state.alive:
        printer.show(status)
        time.sleep(0.2)
    printer.show(status)
    return int(status.state is State.CRASHED)


def _send(run: Run, verb: Verb) -> int:
    from dqn_tui.runs import link

    started = run.stored_status().started
    answer = link.send(run, Command(verb))
    while verb == "stop" and run.is_locked() and run.stored_status().started == started:
        time.sleep(0.02)
    print(units.printable(f"{run}: {answer}"))
    return 0


def _command(options: Namespace) -> int:
    if not isinstance(target := targets.find_live(options.run, options.command), Run):
        name = units.shell_word(target)
        raise UserError(
            f"{target} is a sweep, and `{options.command}` takes one run; `dqn-tui runs {name}` lists "
            f"its runs, and `dqn-tui stop {name}` saves and stops them all."
        )
    return _send(target, options.command)


pause = unpause = save = _command


def stop(options: Namespace) -> int:
    from dqn_tui.sweeps import progress, stopping

    if isinstance(target := targets.find_live(options.run, "stop"), Run):
        return _send(target, "stop")
    stopping.stop(target)
    progress.print_outcome(target)
    return 0


def runs(options: Namespace) -> int:
    if options.all and options.folder:
        raise UserError("--all lists the runs of every folder; leave out either that or the folder.")
    folder = options.folder or RUNS
    if options.all:
        rows = _every_run()
    else:
        rows = [output.describe_run(run, name) for name, run in targets.runs_in(folder).items()]
    if options.json:
        output.print_json(rows)
    elif options.all and not rows:
        print("This account has no runs. Start one with `dqn-tui --game SpaceInvaders`.")
    else:
        output.print_runs(rows, folder)
    return 0


def _every_run() -> list[output.RunRow]:
    """The newest first. Only those that have answered the survey are touched by this process."""
    from dqn_tui.listing.summary import UNREADABLE, as_typed
    from dqn_tui.listing.survey import ENDED, Survey

    here = Path.cwd()
    with contextlib.closing(Survey()) as survey:
        survey.start()
        survey.complete.wait()
    if survey.ended:
        raise UserError(f"{ENDED}; `dqn-tui runs DIR` lists one folder.")
    rows = []
    for found in sorted(survey.summaries.values(), key=lambda found: -found.started):
        name = as_typed(found.path, here)
        if not found.present or found.state == UNREADABLE:
            rows.append(output.RunRow(name, str(found.path), found.state, problem=found.problem))
        elif not found.is_sweep:
            rows.append(output.describe_run(Run(found.path), name))
    return rows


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
