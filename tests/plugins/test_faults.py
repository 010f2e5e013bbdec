"""A fault in a plug-in gets one sentence, with its file and line."""

from pathlib import Path

import pytest

from dqn_tui.config import plugins
from dqn_tui.runs.directory import Run
from dqn_tui.text.errors import UserError
from tests import harness
from tests.harness import assert_refused, call, cli
from tests.plugins import own
from tests.terminal import Terminal

pytestmark = pytest.mark.usefixtures("workdir")
NETWORK, HEAD, EXPLORER, REWARD = (
    f'class Mine({base}):\n name = "mine"\n' for base in ("Linear", "Scalar", "EpsilonGreedy", "Reward")
)
EXPLORE = " def forward(self, q_values, step, new_games, rng):  # here\n  return "


def at_class(source):
    return source.replace(":\n", ":  # here\n", 1)


# By some words of the sentence.
FAULTS = {
    "was never closed": NETWORK + "x = (1,  # here",
    "'return' outside function": NETWORK + "return  # here",
    "ZeroDivisionError": NETWORK + "1 / 0  # here",
    "exits as it is imported": NETWORK + "raise SystemExit(0)  # here",
    "move that code into it": NETWORK + "import my_layers  # here",
    "KeyError: 3": NETWORK + " def __init__(self, architecture):\n  {}[3]  # here",
    "cannot be multiplied": NETWORK + " def forward(self, x):\n  return nn.Linear(3, 3)(x.float())  # here",
    "ValueError: first;": NETWORK + " def forward(self, x):\n  raise ValueError('first\\nsecond')  # here",
    "gave [2, 4, 84, 84], and must give [2, any]": NETWORK + " def forward(self, x):  # here\n  return x",
    "gave NoneType": NETWORK + " def forward(self, x):  # here\n  pass",
    "must give [2, 4, any]": HEAD + " def forward(self, x):  # here\n  return self.output(x)[..., 0]",
    "gave [2, 4, 1], and must give [2, 4]": HEAD + " def q_values(self, x):  # here\n  return x",
    "gave [], and must give [4] and [4]": HEAD + " def loss(self, x, a, y):  # here\n  return x.sum()",
    "does not depend on any weight": HEAD + " def loss(self, x, a, y):  # here\n  return y[:, 0], y[:, 0]",
    "in Mine.loss, IndexError": at_class(HEAD) + " def target(self, returns, *others):\n  return returns",
    "must give [2] and [2]": EXPLORER + EXPLORE + "q_values.argmax(1)",
    "whole numbers from 0 to 3": EXPLORER + EXPLORE + "np.full(2, 4), new_games",
    "gave [2, 1], and must give [2]": REWARD + " def forward(self, t):  # here\n  return t.rewards[:, None]",
    "Mine has no forward method": at_class(REWARD),
    "must take (self, architecture, features)": at_class(HEAD) + " def __init__(self, features): pass",
    "must call super().__init__": at_class(EXPLORER) + " def __init__(self, settings, actions, games): pass",
    "cannot be copied": at_class(NETWORK) + " def __init__(self, a):\n  super().__init__(a); self.np = np",
    "not a tensor": at_class(NETWORK) + " def get_extra_state(self): return {}",
    "sequence_steps must be a setting": at_class(NETWORK) + " sequence_steps = 3",
    "must be a tuple of names": at_class(HEAD) + ' scalars = ("spread")',
    "not among the `scalars`": NETWORK + " def after_round(self, step):\n  self.report('x', 1)  # here",
    "epsilon is a method of Explorer": at_class(EXPLORER) + " epsilon = setting(0.1)",
    "epsilon is a method of Mine": EXPLORER + " def after_round(self, step):\n  self.epsilon = 0.1  # here",
    "--network Nature exists already": at_class(NETWORK).replace('"mine"', '"Nature"'),
    "one word in quotes": NETWORK.replace('"mine"', '"my net"  # here'),
    "two classes Mine": NETWORK + at_class(NETWORK).replace('"mine"', '"other"'),
    "uses the name discount itself": NETWORK + " discount = setting(0.5)  # here",
    "uses the name seconds itself": NETWORK + " seconds = setting(1)  # here",
    "rename no_replay": NETWORK + " no_replay = setting(False)  # here",
    "also a setting of --head scalar": at_class(NETWORK) + " td_error_clip = setting(2.0)",
    "in plain numbers and text": NETWORK + " depth = setting(2 * 3)  # here",
    "default within the limits": NETWORK + " depth = setting(0, 'layers', 1, 5)  # here",
    "choices only for text": NETWORK + " depth = setting(1, choices=(1, 2))  # here",
    "belongs directly in the class": NETWORK + "class Mixin:\n depth = setting(2)  # here",
    "uses the name noise_scale": NETWORK + " noise_scale = setting(0.1)  # here",
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_fault(words):
    path = own.write(FAULTS[words])
    with pytest.raises(UserError) as refusal:
        own.trained(path)
    sentence = str(refusal.value)
    assert sentence.startswith(own.here(path)) and words in sentence and "\n" not in sentence


def test_a_file_without_a_part():
    own.write("class Mine(Linear): pass")
    assert_refused(call("--game", "Pong", "--plugin", "mine.py"), "mine.py has no part")


def test_a_fault_at_the_start_leaves_no_run():
    """The helper is in the current directory, where the processes that evaluate would not find it."""
    path = own.write(FAULTS["move that code into it"])
    Path("my_layers.py").touch()
    assert_refused(cli("--plugin", path, *harness.flags(network="mine")), own.here(path), "my_layers")
    assert not Path("runs").exists()


def test_a_fault_in_the_middle_of_a_run_loses_no_training():
    path = own.write(NETWORK + " def after_round(self, step):\n  assert step < 120, 'too far'  # here")
    result = cli("--plugin", path, *harness.flags(network="mine"), "--run-dir", "run")
    run, sentence = Run(Path("run")), own.here(path) + "AssertionError: too far; mend the plug-in."
    assert (result.returncode, run.status().problem, run.status().saved_step) == (1, sentence, 120)
    assert sentence in result.stdout + result.stderr and "Traceback" not in result.stdout + result.stderr
    assert "assert step < 120" in run.log.read_text()


def test_a_fault_in_the_middle_of_a_game_ends_it():
    path = own.write(
        NETWORK
        + " passes = 0\n def forward(self, x):\n  self.passes += 1\n  assert self.passes < 6  # here\n"
        "  return super().forward(x)"
    )
    settings = harness.small(plugins.read([path]), network="mine")
    agent = harness.store_agent(network="mine", plugins=settings.plugins)
    assert_refused(call("eval", agent, "--plugin", path, "--episodes", 1), own.here(path))
    terminal = Terminal("watch", agent, "--plugin", path)
    terminal.wait_for(own.here(path))
    assert terminal.process.wait(30) == 2
