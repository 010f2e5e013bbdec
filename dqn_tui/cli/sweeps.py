"""The `sweep` command."""

import os
import shutil
import threading
import time
from argparse import Namespace
from collections import Counter
from typing import TYPE_CHECKING, Any

from dqn_tui.cli import mirroring, output
from dqn_tui.cli.arguments import Parser, path
from dqn_tui.cli.options import given, on_terminal
from dqn_tui.config import extras, footprint, plugins
from dqn_tui.config.fields import Field
from dqn_tui.config.processes import Process
from dqn_tui.text import units
from dqn_tui.text.errors import UserError

if TYPE_CHECKING:
    from dqn_tui.sweeps.directory import Plan, Sweep
    from dqn_tui.sweeps.grid import Cell


_JOBS = Field("jobs", int, (), None, "most cells at once (default: as many as fit)", 1, 1024)


def add_options(parser: Parser, _: str) -> None:
    parser.usage = "dqn-tui sweep --games GAME... [options] [settings]\n       dqn-tui sweep DIR"
    parser.epilog = "Every setting of `dqn-tui --help` is also taken, and goes to all the cells."
    parser.add_argument("folder", nargs="?", type=path, metavar="DIR", help="a sweep to show and continue")
    for flag, metavar, text in (
        ("--games", "GAME", "games, atari5, nature49 or atari57"),
        ("--seeds", "N", "seeds, or ranges such as 0-4 (default 0)"),
        ("--presets", "NAME", "agents (default nature)"),
        ("--vary", "SETTING=A,B", "values of any setting"),
    ):
        parser.add_argument(flag, nargs="+", action="extend", default=[], metavar=metavar, help=text)
    parser.add_argument("--ablation", action="store_true", help="the paper's replay × target grid")
    parser.add_argument("--dir", type=path, metavar="DIR", help="where it is kept (default: in ./sweeps)")
    parser.add_setting(_JOBS, default=False)
    parser.add_argument("--ray", metavar="ADDRESS", help="run on this Ray cluster: HOST:PORT or auto")
    parser.add_argument("--dry-run", action="store_true", help="list the cells and their needs")
    mirroring.add_options(parser)
    parser.add_display()
    parser.add_settings(("steps", "device", "threads"))


def _cells(options: Namespace) -> list[Cell] | None:
    """Those that the options describe, if they describe any."""
    from dqn_tui.sweeps import grid

    shared: dict[str, Any] = given(options)
    if options.folder and options.dir:
        raise UserError("The sweep's directory is given twice; leave out one of the two.")
    options.folder = options.folder or options.dir
    axes = dict(grid.read_axis(text, options.plugins) for text in options.vary)
    if len(axes) < len(options.vary):
        raise UserError("--vary names a setting twice; give all its values at once, with commas.")
    for name, words, read in (
        ("game", options.games, grid.read_games),
        ("preset", options.presets, grid.read_presets),
        ("seed", options.seeds, grid.read_seeds),
    ):
        if words and (values := read(words)):
            axes[name] = [*axes.get(name, []), *values]
    if options.ablation:
        usual = grid.ablation()
        if "game" in shared:
            del usual["game"]
        axes = usual | axes
        shared.setdefault("steps", grid.ABLATION_STEPS)
    if both := [name for name in axes if hasattr(options, name)]:
        raise UserError(f"The sweep varies {both[0].replace('_', '-')}, so leave out its single value.")
    if "preset" in axes and "preset" in shared:
        raise UserError(f"{options.config} holds the settings of one preset, so it cannot go with --presets.")
    if "game" in axes or "game" in shared:
        return grid.cells(shared, axes, options.plugins)
    if axes or shared or not options.folder:
        raise UserError(
            "Name the games, as in `dqn-tui sweep --games Pong Breakout`, or only a sweep's directory to "
            "continue it."
        )
    return None


def sweep(options: Namespace) -> int:
    from dqn_tui.runs import locks
    from dqn_tui.sweeps import cluster, grid, progress
    from dqn_tui.sweeps.directory import SWEEPS, Plan, Sweep, find

    kept: list[Cell] = []  # earlier cells that this command does not name
    if cells := _cells(options):
        target = Sweep(options.folder or SWEEPS / grid.usual_name(cells))
        target.check_folder()
        earlier = target.earlier_cells()
        cells = grid.named_as_before(cells, earlier)
        target.check_runs(cells)
        stored, named = Plan(grid.joined(earlier, cells)), {cell.name for cell in cells}
        kept = [cell for cell in earlier if cell.name not in named]
    elif found := find(options.folder):
        target, stored = found, found.plan()
    else:
        raise UserError(f"There is no sweep at {options.folder}; to start one, name its games with --games.")
    if options.ray and options.jobs:
        raise UserError("Ray decides how many cells run at once; leave out --jobs.")
    plan = Plan(stored.cells, options.ray, options.jobs) if options.ray or options.jobs else stored
    if options.dry_run:
        _print_needs(target, plan)
        return 0
    if any(cell.settings.tensorboard for cell in plan.cells):
        extras.require("tensorboard", "--tensorboard")

    lock = None
    if not target.is_alive():
        if plan.ray:
            cluster.check(plan.ray)
        lock = target.claim(plan, plugins.authorise(target, plan.plugins, options.plugins, target.plugins))
    elif target.plan().cells != plan.cells:
        raise UserError(f"{target} is running with other cells; `dqn-tui stop {target}` first, or wait.")
    mirroring.apply(options, target, starting=lock is not None)
    if unfinished := [cell.name for cell in kept if not target.done(cell)]:
        more = f" and {len(unfinished) - 1:,} more" if len(unfinished) > 1 else ""
        progress.say(f"The sweep also goes on with its earlier cells: {unfinished[0]}{more}.")
    if options.headless or not on_terminal():
        _follow(target, lock)
    else:
        if lock is not None:
            locks.hand_over(lock, Process.SWEEP.command(str(target.path)), target.log)
            os.close(lock)

        from dqn_tui.ui import session

        session.open_sweep(target, options.render)
    return progress.print_outcome(target)


def _follow(target: Sweep, lock: int | None) -> None:
    """Print its progress, and if we hold its lock, run it in this process."""
    from dqn_tui.sweeps.progress import Printer
    from dqn_tui.sweeps.scheduler import supervise

    printer, ended = Printer(target), threading.Event()
    if lock is None:
        while printer.show().alive:
            time.sleep(0.5)
        return

    def print_progress() -> None:
        while not ended.wait(0.5):
            printer.show()

    follower = threading.Thread(target=print_progress, daemon=True)
    follower.start()
    supervise(target)
    os.close(lock)
    ended.set()
    follower.join()
    printer.show()


def _print_needs(target: Sweep, plan: Plan) -> None:
    from dqn_tui.sweeps.resources import Pool, is_brief

    rows, waiting = [("CELL", "STEPS", "MEMORY", "DISK", "")], []
    for cell in plan.cells:
        settings, done = cell.settings, target.done(cell)
        needs = (units.size(footprint.memory(settings)[0]), units.size(footprint.disk(settings)))
        state = "done" if done else ("begun" if target.run(cell).exists() else "")
        rows.append((units.printable(cell.name), units.count(settings.steps), *needs, state))
        if not done:
            waiting.append(settings)
    output.print_table(rows, "<>>><")
    free = shutil.disk_usage(next(path for path in (target.path, *target.path.parents) if path.exists())).free
    print(
        f"\n{len(plan.cells):,} cells in {units.printable(str(target))}. {len(waiting):,} are to do, with "
        f"{units.count(sum(settings.steps for settings in waiting))} steps and about "
        f"{units.size(sum(map(footprint.disk, waiting)))} of disk; {units.size(free)} is free."
    )
    if waiting and not plan.ray:
        grants = Pool.here(waiting, plan.jobs).room_for(waiting)
        places = Counter(grant.settings.device if grant.gpu is not None else "the CPU" for grant in grants)
        where = ", ".join(f"{count} on {place}" for place, count in places.items())
        print(f"This machine would run {len(grants)} at once: {where}.")
        measured = any(grant.gpu is not None and not is_brief(grant.settings) for grant in grants)
        if measured and len(grants) < len(waiting) and not plan.jobs:
            print("It would then add cells to each GPU for as long as that is faster.")
