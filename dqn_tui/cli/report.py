"""The `report` command."""

import contextlib
import sys
from argparse import Namespace
from pathlib import Path

from dqn_tui.cli.arguments import Parser, path
from dqn_tui.cli.options import refusing_disk
from dqn_tui.config import extras
from dqn_tui.config.settings import Settings
from dqn_tui.report import export, gather, terminal
from dqn_tui.report import folder as report_folder
from dqn_tui.sweeps import directory as sweeps
from dqn_tui.text import streams, units
from dqn_tui.text.errors import UserError


def add_options(parser: Parser, _: str) -> None:
    text = "a sweep, or any folder of runs (default: runs)"
    parser.add_argument("folder", nargs="?", type=path, default="runs", metavar="DIR", help=text)
    parser.add_output("FOLDER", "where the files go (default: DIR/report)", required=False)


def _planned(folder: Path) -> dict[str, Settings]:
    with contextlib.suppress(UserError):  # it is no sweep, or its runs must speak for themselves
        return {cell.name: cell.settings for cell in sweeps.Sweep(folder).plan().cells}
    return {}


def report(options: Namespace) -> int:
    sweep = None if options.folder.is_dir() else sweeps.find(options.folder)
    folder = sweep.path if sweep else options.folder
    destination = options.output or folder / "report"
    study = gather.study(folder, _planned)
    contents = export.contents(study)
    if not options.force:
        report_folder.check(destination, contents)
    print(terminal.text(study, streams.terminal_size((110, 24)).columns), flush=True)
    with refusing_disk(destination):
        report_folder.write(destination, contents)
    print(f"Wrote {', '.join(contents)} in {units.printable(str(destination))}.")
    if missing := extras.missing("matplotlib", "Drawing the figures"):
        print(missing, file=sys.stderr)
    return 0
