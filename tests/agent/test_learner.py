import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from dqn_tui.agent import hardware, policy
from dqn_tui.agent.dqn import Agent
from dqn_tui.agent.hardware import CPU
from dqn_tui.agent.learner import Learner
from dqn_tui.agent.network import Network
from dqn_tui.runs.chunks import Rows
from dqn_tui.settings import Settings
from tests import harness
from tests.agent import plain


@pytest.mark.parametrize("stack", [1, 4])
def test_the_network_is_the_papers(stack):
    network = Network(6, stack, torch.float32)
    weights = network.initial_weights(0)
    network.load(weights)
    stacks = plain.random_transitions(3, 0)[0][:, :stack].contiguous()
    torch.testing.assert_close(policy.q_values(network, stacks), plain.network(weights)(stacks / 255))


def test_initial_weights_are_spread_like_pytorchs():
    weights = Network(18, 4, torch.float32).initial_weights(0)
    default = plain.network(weights)
    for layer in default:
        getattr(layer, "reset_parameters", lambda: None)()
    for name, parameter in default.named_parameters():
        tolerance = 0.05 if parameter.numel() > 1000 else 0.6
        assert weights[plain.our_name(name)].std() == pytest.approx(parameter.std().item(), rel=tolerance)


@pytest.mark.parametrize("helper", [False, True])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 2e-3), (torch.bfloat16, 0.15)])
def test_the_tuned_update_follows_the_papers_equations(dtype, tolerance, helper):
    learner = Learner(Settings(game="Pong"), 6, CPU, dtype, ThreadPoolExecutor(1) if helper else None)
    start = {name: weight.clone() for name, weight in learner.weights().items()}
    reference = plain.Learner(start)
    for seed in range(2):
        transitions = plain.random_transitions(3 * 32, seed)
        learner.learn(plain.as_batch(*transitions))
        for minibatch in zip(*(field.split(32) for field in transitions), strict=True):
            reference.update(*minibatch)
        learner.copy_to_target()
        reference.target.load_state_dict(reference.online.state_dict())
    for name, theirs in reference.online.named_parameters():
        name = plain.our_name(name)
        moved, expected = learner.weights()[name] - start[name], theirs.view_as(start[name]) - start[name]
        assert (moved - expected).norm() < tolerance * expected.norm(), name


def test_work_done_meanwhile_sees_the_weights_from_before_however_slow_it_is():
    learner, seen = (
        Learner(Settings(game="Pong", batch_size=2), 6, CPU, torch.float32, ThreadPoolExecutor(1)),
        {},
    )
    before = {name: weight.clone() for name, weight in learner.weights().items()}

    def look():
        time.sleep(0.3)
        seen.update({name: weight.clone() for name, weight in learner.online.state_dict().items()})

    learner.learn(plain.as_batch(*plain.random_transitions(4, 0)), look)
    harness.assert_same_tensors(seen, before)


def test_the_learner_finds_the_q_values_of_a_tiny_problem():
    """In room A, action 0 leads to room B and action 1 ends with 0.2. In B they end with -1 and 1."""
    settings = Settings(game="Pong", envs=1, frame_stack=1, batch_size=8, discount=0.5, replay_capacity=100)
    agent = Agent(settings, 2, hardware.choose("cpu"), print)
    a, b = np.zeros((2, 84, 84), np.uint8)
    a[:42], b[42:] = 255, 255
    start, walk = (a, 0, 0, False, 0), (b, 0, 0, False, 1)
    for slot in (
        start,
        (a, 1, 0.2, True, 1),
        start,
        walk,
        (b, 0, -1, True, 2),
        start,
        walk,
        (b, 1, 1, True, 2),
    ):
        types = (np.uint8, np.uint8, np.float32, bool, np.int32)
        agent.remember(Rows(*(np.array([[value]], kind) for value, kind in zip(slot, types, strict=True))))
    rng = np.random.default_rng(0)
    for _ in range(25):
        agent.learn(20, rng)
        agent.learner.copy_to_target()
    q = policy.q_values(agent.learner.online, torch.from_numpy(np.stack([a, b])[:, None]))
    np.testing.assert_allclose(q, [[0.5, 0.2], [-1, 1]], atol=0.08)
