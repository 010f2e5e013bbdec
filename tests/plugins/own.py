"""Plug-ins that a test writes for itself."""

import functools
import textwrap
from pathlib import Path

from dqn_tui.config import catalogue, plugins
from dqn_tui.text.errors import blaming_plugins
from tests import harness

IMPORTS = """\
import numpy as np
import torch
from torch import nn
from dqn_tui.dqn.exploration.epsilon_greedy import EpsilonGreedy
from dqn_tui.dqn.heads.scalar import Scalar
from dqn_tui.dqn.networks.linear import Linear
from dqn_tui.dqn.parts import Explorer, Head, Network, Reward, chosen, setting
"""


def write(source, name="mine.py"):
    Path(name).write_text(IMPORTS + textwrap.dedent(source))
    return Path(name)


def here(path):
    """How a sentence about the line that is marked `# here` begins."""
    (number,) = (n for n, line in enumerate(path.read_text().splitlines(), 1) if line.endswith("# here"))
    return f"{path.name}, line {number}: "


def trained(path, steps=30, **changes):
    """A loop that has made a few updates with each of the file's parts."""
    code = plugins.read([path])
    parts = {
        part.kind: part.name for part in catalogue.with_plugins(code).all_parts() if part.file == path.name
    }
    with blaming_plugins():
        settings = harness.small(code, **{"network": "linear", "warmup_steps": 10} | parts | changes)
        loop = harness.loop_for(settings)
        loop.start(_emulator(settings.frame_stack))
        harness.train_until(loop, steps)
    return loop


@functools.cache
def _emulator(frame_stack):
    return harness.emulator_for(harness.small(frame_stack=frame_stack))
