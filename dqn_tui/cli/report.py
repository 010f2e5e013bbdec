"""The `report` command."""

import contextlib
import sys
from argparse import Namespace
from pathlib import Path

from dqn_tui.cli.arguments import Parser, name
from dqn_tui.cli.options import refusing_disk
from dqn_tui.config import extras
from dqn_tui.config.settings import Settings
from dqn_tui.report import export, gather, terminal
from dqn_tui.report import folder as report_folder
from dqn_tui.sweeps import places
from dqn_tui.sweeps.directory import Sweep
from dqn_tui.text import streams, units
from dqn_tui.text.errors import UserError


def add_options(parser: Parser, _: str) -> None:
    text = "runs, sweeps, or folders of them (default: runs)"
    parser.add_argument("places", nargs="*", type=name, metavar="RUN|DIR", help=text)
    parser.add_argument(
        "--format", type=str.lower, choices=export.FORMATS, help="of the figures (default png)"
    )
    text = "where the files go (default: DIR/report, or with several, ./report)"
    parser.add_output("FOLDER", text, required=False)


def _planned(folder: Path) -> dict[str, Settings]:
    with contextlib.suppress(UserError):  # it is no sweep, or its runs must speak for themselves
        return {cell.name: cell.settings for cell in Sweep(folder).plan().cells}
    return {}


def _formats(asked: str | None, destination: Path) -> list[str]:
    """Those of an earlier report are drawn again too, since a paper may include them."""
    earlier = {Path(file).suffix[1:] for file in report_folder.written_before(destination)}
    return [suffix for suffix in export.FORMATS if suffix in (asked or "png", *earlier)]


def report(options: Namespace) -> int:
    missing = extras.missing("matplotlib", "Drawing the figures")
    if missing and options.format:
        raise UserError(missing)
    folders = places.folders(options.places)
    destination = options.output or (folders[0] if len(folders) == 1 else Path()) / "report"
    study = gather.study(folders, _planned)
    contents = export.contents(study, [] if missing else _formats(options.format, destination))
    if not options.force:
        report_folder.check(destination, contents)
    print(terminal.text(study, streams.terminal_size((110, 24)).columns), flush=True)
    with refusing_disk(destination):
        report_folder.write(destination, contents)
    print(f"Wrote {', '.join(contents)} in {units.printable(str(destination))}.")
    if missing:
        print(missing, file=sys.stderr)
    return 0
