"""The `report` command."""

import shutil
import sys
from argparse import Namespace

from dqn_tui.cli.options import refusing_disk
from dqn_tui.config import extras
from dqn_tui.report import export, gather, terminal
from dqn_tui.sweeps import directory as sweeps


def report(options: Namespace) -> int:
    sweep = None if options.folder.is_dir() else sweeps.find(options.folder)
    folder = sweep.path if sweep else options.folder
    destination = options.output or folder / "report"
    if not options.force:
        export.check(destination)
    study = gather.study(folder)
    print(terminal.text(study, shutil.get_terminal_size((110, 24)).columns), flush=True)
    with refusing_disk(destination):
        written = export.write(study, destination)
    print(f"Wrote {', '.join(written)} in {destination}.")
    if missing := extras.missing("matplotlib", "Drawing the figures"):
        print(missing, file=sys.stderr)
    return 0
