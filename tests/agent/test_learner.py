import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from dqn_tui.agent import hardware, policy
from dqn_tui.agent.dqn import Agent
from dqn_tui.agent.hardware import CPU, Hardware
from dqn_tui.agent.learner import PASSES, Learner
from dqn_tui.config import presets
from dqn_tui.config.settings import Settings
from dqn_tui.runs.chunks import Rows
from tests import harness
from tests.agent import plain


def learn(learner, transitions, updates, *meanwhile):
    numbers, noise = torch.arange(1.0, updates + 1), torch.empty(updates, PASSES, 0)
    learner.learn(plain.as_batch(*transitions), numbers, noise, *meanwhile)


@pytest.mark.parametrize("helper", [False, True])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 2e-3), (torch.bfloat16, 0.15)])
def test_the_tuned_update_follows_the_papers_equations(dtype, tolerance, helper):
    learner = Learner(Settings(game="Pong"), 6, CPU, dtype, ThreadPoolExecutor(1) if helper else None)
    start = {name: weight.clone() for name, weight in learner.weights().items()}
    reference = plain.Learner(start)
    for seed in range(2):
        transitions = plain.random_transitions(3 * 32, seed)
        learn(learner, transitions, 3)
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

    learn(learner, plain.random_transitions(4, 0), 2, look)
    harness.assert_same_tensors(seen, before)


@pytest.mark.parametrize("variant", harness.VARIANTS)
def test_a_helper_changes_no_number(variant):
    settings, rng = harness.small(envs=1, **harness.VARIANTS[variant]), np.random.default_rng(0)
    screens = rng.integers(256, size=(30, 84, 84), dtype=np.uint8)
    game = [(screen, n % 3, n % 4 - 1, n == 20, n) for n, screen in enumerate(screens)]
    states = []
    for cores in (1, 2):
        agent = taught(settings, game, Hardware(CPU, torch.float32, cores), actions=3)
        agent.learn(3, np.random.default_rng(1), unlearned=24)
        states.append(agent.learner.state() | agent.replay.state())
    harness.assert_same_tensors(*states)


def taught(settings, slots, host=None, actions=2):
    """An agent that remembers `slots` of one game: screen, action, reward, terminal and length."""
    agent = Agent(settings, actions, host or hardware.choose("cpu"), print)
    types = (np.uint8, np.uint8, np.float32, bool, np.int32)
    for slot in slots:
        agent.remember(Rows(*(np.array([[value]], kind) for value, kind in zip(slot, types, strict=True))))
    return agent


def trained(slots, rounds, **changes):
    usual = {"game": "Pong", "envs": 1, "frame_stack": 1, "replay_capacity": 100, "batch_size": 8}
    agent, rng = taught(presets.build(usual | changes), slots), np.random.default_rng(0)
    for _ in range(rounds):
        agent.learn(10, rng)
        agent.learner.copy_to_target()
    return agent


A, B, BLANK = np.zeros((3, 84, 84), np.uint8)
A[:42], B[42:] = 255, 255
ADAM = {"optimiser": "adam", "rate_halving_steps": 100}


@pytest.mark.parametrize(
    ("rounds", "changes"),
    [
        (50, {}),
        (15, {"preset": "rainbow", "return_steps": 1, "atoms": 11, "value_limit": 1, "learning_rate": 2e-3}),
        (30, {"network": "linear", "target_network": False, "learning_rate": 2e-5, **ADAM}),
    ],
    ids=["nature", "rainbow", "linear"],
)
def test_the_learner_finds_the_q_values_of_a_tiny_problem(rounds, changes):
    """In room A, action 0 leads to room B and action 1 ends with 0.2. In B they end with -1 and 1."""
    start, walk = (A, 0, 0, False, 0), (B, 0, 0, False, 1)
    games = (start, (A, 1, 0.2, True, 1), start, walk, (B, 0, -1, True, 2), start, walk, (B, 1, 1, True, 2))
    agent = trained(games, rounds, discount=0.5, **changes)
    q = policy.q_values(agent.learner.online, torch.from_numpy(np.stack([A, B])[:, None]))
    np.testing.assert_allclose(q, [[0.5, 0.2], [-1, 1]], atol=0.08)


@pytest.mark.parametrize(("changes", "right"), [({"preset": "drqn", "sequence_steps": 3}, 4), ({}, 2)])
def test_only_a_recurrent_agent_remembers_a_cue(changes, right):
    """A game shows A or B and then two blank screens. On the second, action 0 wins after A, and 1 after B."""
    games = []
    for answer, cue in enumerate((A, B)):
        for action in (0, 1):
            wait = [(BLANK, action, 0, False, length) for length in (1, 2)]
            games += [(cue, 0, 0, False, 0), *wait, (BLANK, action, 1 if action == answer else -1, True, 3)]
    agent, rng = (
        trained(games, 8, learning_rate=1e-3, discount=0.5, **ADAM, **changes),
        np.random.default_rng(0),
    )
    wins = 0
    for answer, cue in ((0, A), (1, B), (1, B), (0, A)):
        for step, screen in enumerate((cue, BLANK, BLANK)):
            # Random actions on the way must not keep the cue from the memory.
            (action,) = agent.act(screen[None, None], np.array([step == 0]), float(step < 2), rng)
        wins += action == answer
    assert wins == right
