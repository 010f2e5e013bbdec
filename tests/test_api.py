import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import dqn_tui
from dqn_tui.agents.player import Player
from dqn_tui.atari.protocol import Protocol
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import State
from tests import harness

pytestmark = pytest.mark.usefixtures("workdir")
PLUGIN = Path(__file__).with_name("agents") / "tiny_plugin.py"


def test_train_with_a_plug_in_and_then_play_in_gymnasium(capsys):
    settings = harness.SMALL | {"plugin": PLUGIN, "network": "tiny", "units": 8, "exploration": "softmax"}
    path = dqn_tui.train(**settings, steps="200", run_dir="mine")
    assert path == Path("mine") and Run(path).status().state is State.FINISHED
    assert "FINISHED" in capsys.readouterr().out
    assert dqn_tui.train(**settings, steps=200, run_dir=path, progress=False) == path
    assert capsys.readouterr().out == ""
    with pytest.raises(dqn_tui.UserError, match="tiny_plugin"):
        dqn_tui.load_agent(Run(path).latest_weights)
    assert dqn_tui.load_agent(Run(path).latest_weights, plugin=[PLUGIN]).step == 200
    mapped = harness.call("embed", path, "--states", 100, "--epsilon", 1, "--output", "map.png")
    assert "100 states" in mapped.stdout  # from fewer units than the map takes principal components

    agent = dqn_tui.load_agent(path, seed=0)
    env, steps, done = agent.make_env(), 0, False
    observation, _ = env.reset(seed=0)
    assert agent.act(observation) == agent.q_values(observation).argmax()
    while not done:
        observation, _, over, cut, _ = env.step(agent.act(observation, epsilon=0.5))
        steps, done = steps + 1, over or cut
    assert (agent.game, agent.step, agent.frame_stack, agent.action_count) == ("Breakout", 200, 4, 4)
    assert 42 <= steps <= 50


def test_gymnasiums_wrappers_show_the_agent_what_it_trained_on():
    harness.store_agent(game="Pong", actions=6)
    rules = Protocol(noop_max=0)
    agent = dqn_tui.load_agent("agent.safetensors")
    agent.protocol = rules
    env, player = agent.make_env(), Player("Pong", rules)
    env.reset(seed=0), player.start([0], 0)
    for step in range(60):
        theirs, ours = env.step(step % 6)[0], player.step(0, action=step % 6)
    difference = theirs[-1].astype(int) - np.frombuffer(ours.network_input, np.uint8).reshape(84, 84)
    assert np.abs(difference).max() <= 2 and theirs[-1].std() > 10


def test_observations_in_the_usual_layouts():
    agent = dqn_tui.load_agent(harness.store_agent())
    stack = np.random.default_rng(0).integers(256, size=(4, 84, 84), dtype=np.uint8)
    expected = agent.q_values(stack)
    for same in (stack / 255, stack[..., None], stack.transpose(1, 2, 0), stack.tolist()):
        assert np.array_equal(agent.q_values(same), expected)
    assert agent.act(np.stack([stack] * 3)).tolist() == [expected.argmax()] * 3
    for wrong, words in (
        (np.zeros((210, 160, 3), np.uint8), "AtariPreprocessing"),
        (stack - 9.0, "0 to 255"),
    ):
        with pytest.raises(dqn_tui.UserError, match=words):
            agent.q_values(wrong)


def test_a_recurrent_agent_remembers_until_it_is_reset():
    agent, screen = (
        dqn_tui.load_agent(harness.store_agent(network="recurrent", stack=1)),
        np.full((84, 84), 99),
    )
    first, second = agent.q_values(screen), agent.q_values(screen)
    agent.reset()
    assert np.array_equal(agent.q_values(screen), first) and not np.array_equal(first, second)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"stpes": 5}, "did you mean steps"),
        ({"discount": 2}, "from 0 to 1"),
        ({"device": "cuda:63"}, "cuda:63"),
    ],
)
def test_a_refusal_is_raised_and_leaves_nothing(settings, words):
    with pytest.raises(dqn_tui.UserError, match=words):
        dqn_tui.train("Pong", **settings)
    assert list(Path().iterdir()) == []


def test_an_interrupt_saves_and_stops():
    code = (
        "import signal, dqn_tui\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"  # a shell's `&` leaves it ignored
        f"dqn_tui.train(run_dir='run', **{harness.SMALL})"
    )
    harness.started.append(script := subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE))
    harness.wait_for_state(run := Run(Path("run")), State.TRAINING)
    script.send_signal(signal.SIGINT)
    assert b"KeyboardInterrupt" in script.communicate()[1]
    assert run.status().state is State.STOPPED and run.status().saved_step == run.status().step
