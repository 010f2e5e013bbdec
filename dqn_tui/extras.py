"""Libraries that only some commands need."""

import importlib.util
import shlex
import sys

from dqn_tui.errors import UserError

_PACKAGES = {"sklearn": "scikit-learn", "cv2": "opencv-python-headless"}


def require(module: str, purpose: str) -> None:
    """Refuse, without importing it, if a library is not installed."""
    if not importlib.util.find_spec(module):
        package = _PACKAGES.get(module, module)
        command = f"{shlex.quote(sys.executable)} -m pip install {package}"
        raise UserError(f"{purpose} needs {package}; install it with `{command}`.")
