import sys

from dqn_tui.cli import main

if not sys.flags.safe_path:
    del sys.path[0]  # the current directory, which `dqn-tui` and the processes that it starts do not search
main()
