"""The `clean` command."""

import os
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from dqn_tui.cli import output, targets
from dqn_tui.cli.arguments import Parser, path
from dqn_tui.cli.options import agreed, on_terminal
from dqn_tui.runs import directory
from dqn_tui.runs.directory import RUNS, Run
from dqn_tui.text import units

if TYPE_CHECKING:
    from dqn_tui.runs.cleaning import Usage


def add_options(parser: Parser, _: str) -> None:
    text = "runs, sweeps, or folders that hold them (default: runs)"
    parser.add_argument("folders", nargs="*", type=path, metavar="RUN|DIR", help=text)
    parser.add_argument("--yes", "-y", action="store_true", help="do not ask first")


def clean(options: Namespace) -> int:
    from dqn_tui.runs import cleaning
    from dqn_tui.sweeps.directory import Sweep

    folders = options.folders or [RUNS]
    # A live sweep may go on with any of its runs.
    usages = [cleaning.usage(run, Sweep(run.path.resolve().parent).is_alive()) for run in _runs(folders)]
    if not usages:
        print(units.printable(f"There are no runs in {', '.join(map(str, folders))}."))
        return 0
    _print_table(usages)
    if not (surplus := [path for usage in usages for path in usage.surplus]):
        print("\nThere is nothing to free. Live runs and sweeps are left alone.")
        return 0

    freed = cleaning.freed_bytes(surplus)
    print(
        "\nReplays can go, and all snapshots but those at 100k, 200k, 500k, 1M and so on."
        "\nHistories stay, and so do the best, latest and saved weights."
        "\nA run can still be resumed or forked, but first has to refill its replay."
    )
    if freed < cleaning.size(surplus):
        print("A file that forks share is counted for each, and is freed with the last.")
    if not options.yes:
        if not on_terminal():
            print(f"Nothing was deleted; add --yes to free {_size(freed)}.")
            return 0
        if not agreed(f"Free {_size(freed)}?"):
            print("Nothing was deleted.")
            return 0

    results = [(usage.run, cleaning.free(usage)) for usage in usages if usage.surplus]
    for run in (run for run, freed in results if freed is None):
        print(units.printable(f"{run} has been started meanwhile, and was left alone."))
    print(f"Freed {_size(sum(freed or 0 for _, freed in results))}.")
    return 0


def _runs(folders: Sequence[Path]) -> list[Run]:
    """Each once, with what killed forks have left among them."""
    from dqn_tui.runs import forking

    found: list[Run] = []
    for folder in folders:
        if not (runs := targets.runs_in(folder)) and folder != RUNS and not os.path.isdir(folder):  # noqa: PTH112
            directory.find(str(folder))  # which refuses it, with the nearest names
        found += (*runs.values(), *filter(forking.is_unfinished, map(Run, (folder, *folder.glob("*/")))))
    return list({run.path.resolve(): run for run in found}.values())


def _print_table(usages: Sequence[Usage]) -> None:
    from dqn_tui.runs import cleaning

    sizes: list[tuple[int, ...]] = [
        (usage.total_bytes, usage.replay_bytes, usage.snapshot_bytes, cleaning.size(usage.surplus))
        for usage in usages
    ]
    names = [(units.printable(str(usage.run)), usage.state) for usage in usages]
    if len(usages) > 1:
        names, sizes = [*names, ("all", "")], [*sizes, tuple(map(sum, zip(*sizes, strict=True)))]
    rows = [(*name, *map(_size, counts)) for name, counts in zip(names, sizes, strict=True)]
    output.print_table([("RUN", "STATE", "TOTAL", "REPLAY", "SNAPSHOTS", "CAN GO"), *rows], "<<>>>>")


def _size(byte_count: int) -> str:
    return "<1 MB" if 0 < byte_count < 1e6 else units.size(byte_count)
