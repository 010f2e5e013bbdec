"""Agents on problems whose answers are known."""

import numpy as np
import pytest
import torch

from dqn_tui.config import presets
from dqn_tui.dqn.layers import without_noise
from dqn_tui.dqn.loop import draw
from tests import harness

A, B, BLANK = torch.zeros(3, 84, 84, dtype=torch.uint8)
A[:42], B[42:] = 255, 255
START, WALK = (A, 0, 0, False, 0), (B, 0, 0, False, 1)
# In room A, action 0 leads to room B and action 1 ends with 0.2. In B they end with -1 and 1.
ROOMS = (START, (A, 1, 0.2, True, 1), START, WALK, (B, 0, -1, True, 2), START, WALK, (B, 1, 1, True, 2))
RAINBOW = {"preset": "rainbow", "return_steps": 1, "atoms": 11, "value_limit": 1, "rate_halving_steps": 50}
ADAM = {"optimiser": "adam", "rate_halving_steps": 100}


def agent_with(slots, **changes):
    """An agent whose replay has `slots` of one game: screen, action, reward, terminal and length."""
    usual = {"game": "Pong", "envs": 1, "frame_stack": 1, "replay_capacity": 100, "batch_size": 8}
    agent = harness.loop_for(presets.build(usual | {"device": "cpu"} | changes), actions=2).agent
    types = (torch.uint8, torch.int64, torch.float32, torch.bool, torch.int32)
    for slot in slots:
        agent.store(*(torch.as_tensor(x, dtype=kind)[None] for x, kind in zip(slot, types, strict=True)))
    return agent


def train(agent, periods, updates=10):
    rng = np.random.default_rng(0)
    for _ in range(periods):
        agent.learn(draw(rng, updates, 8), torch.zeros(()))
        agent.target.load_state_dict(agent.online.state_dict())
    return agent


@pytest.mark.parametrize(
    ("periods", "changes"),
    [
        (8, {"learning_rate": 5e-4, **ADAM}),
        (40, {"network": "linear", "learning_rate": 1e-5}),
        (15, {"network": "linear", "learning_rate": 1e-3, "noise_scale": 0.1, **RAINBOW}),
        (30, {"network": "linear", "target_network": False, "learning_rate": 2e-5, **ADAM}),
    ],
    ids=["convolutional", "rmsprop", "rainbow", "no target"],
)
def test_an_agent_finds_the_q_values_of_two_rooms(periods, changes):
    agent = train(agent_with(ROOMS, discount=0.5, **changes), periods)
    with without_noise(agent.online):
        q_values = agent.q_values(torch.stack([A, B])[:, None], torch.zeros(2, dtype=torch.bool))
    np.testing.assert_allclose(q_values, [[0.5, 0.2], [-1, 1]], atol=0.08)


@pytest.mark.parametrize(
    ("changes", "right"), [({"preset": "drqn", "sequence_steps": 3}, 4), ({"network": "linear"}, 2)]
)
def test_only_a_recurrent_agent_remembers_a_cue(changes, right):
    """A game shows A or B and then two blank screens. On the second, action 0 wins after A, and 1 after B."""
    games = []
    for answer, cue in enumerate((A, B)):
        for action in (0, 1):
            wait = [(BLANK, action, 0, False, length) for length in (1, 2)]
            games += [(cue, 0, 0, False, 0), *wait, (BLANK, action, 1 if action == answer else -1, True, 3)]
    agent, wins = train(agent_with(games, learning_rate=1e-3, discount=0.5, **ADAM, **changes), 5), 0
    for answer, cue in ((0, A), (1, B), (1, B), (0, A)):
        for step, screen in enumerate((cue, BLANK, BLANK)):
            q_values = agent.q_values(screen[None, None], torch.tensor([step == 0]))
        wins += q_values.argmax() == answer
    assert wins == right


def test_updates_in_bfloat16_follow_those_in_float32_and_small_ones_add_up():
    moves = []
    for precision in ("float32", "bfloat16"):
        agent = agent_with(ROOMS, precision=precision, learning_rate=1e-6)
        start = {name: weight.clone() for name, weight in agent.online.state_dict().items()}
        moves.append({name: x - start[name] for name, x in train(agent, 1, 4).online.state_dict().items()})
    assert not torch.equal(*(move["network.conv1.weight"] for move in moves))
    for name, expected in moves[0].items():
        assert (moves[1][name] - expected).norm() < 0.15 * expected.norm(), name


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("optimiser", ["rmsprop", "adam"])
def test_an_edit_to_a_parameter_is_what_the_optimiser_sees(optimiser, precision):
    agent = train(agent_with(ROOMS, optimiser=optimiser, precision=precision, learning_rate=1e-6), 1, 1)
    network = agent.online.network
    network.dense.reset_parameters()
    network.conv1.bias.data.fill_(0.5)
    network.conv3.bias = torch.nn.Parameter(torch.ones(64))
    network.conv2.requires_grad_(False)
    edited = {name: weight.clone() for name, weight in network.state_dict().items()}
    for name, weight in train(agent, 1, 1).online.network.state_dict().items():
        moved = (weight - edited[name]).abs().max()
        assert moved == 0 if name.startswith("conv2") else 0 < moved < 1e-4, name
