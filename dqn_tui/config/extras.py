"""Libraries that only some commands need."""

import importlib.util
import shlex
import sys

from dqn_tui.text.errors import UserError

_PACKAGES = {"sklearn": "scikit-learn", "cv2": "opencv-python-headless"}


def missing(module: str, purpose: str) -> str:
    """How to install a library, if it is not installed. It is not imported."""
    if importlib.util.find_spec(module):
        return ""
    package = _PACKAGES.get(module, module)
    command = f"{shlex.quote(sys.executable)} -m pip install {package}"
    return f"{purpose} needs {package}; install it with `{command}`."


def require(module: str, purpose: str) -> None:
    if advice := missing(module, purpose):
        raise UserError(advice)
