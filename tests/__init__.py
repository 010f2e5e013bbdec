"""Tests and benchmarks have a state folder of their own, so their runs stay off the account's list."""

import atexit
import os
import shutil
import tempfile

if "DQN_TUI_TESTS" not in os.environ:  # or this process was started by a test, and has its folder
    os.environ["DQN_TUI_TESTS"] = os.environ["XDG_STATE_HOME"] = tempfile.mkdtemp(prefix="dqn-tui-tests-")
    atexit.register(shutil.rmtree, os.environ["XDG_STATE_HOME"], ignore_errors=True)
