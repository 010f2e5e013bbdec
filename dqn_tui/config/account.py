"""Where dqn-tui keeps what belongs to the account, and to no run."""

import os
from pathlib import Path


def state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")) / "dqn-tui"  # noqa: PTH111
