import itertools

import numpy as np
import torch

from dqn_tui.agents.evaluate import Evaluator
from dqn_tui.agents.player import Player
from dqn_tui.atari.emulator import Emulator
from dqn_tui.atari.protocol import Protocol
from dqn_tui.atari.scores import Games
from dqn_tui.config.architecture import Architecture
from dqn_tui.devices import placement
from dqn_tui.dqn.agent import make_explorer
from dqn_tui.dqn.q_network import QNetwork
from tests import harness


def always(action, actions):
    network = QNetwork(Architecture(actions=actions)).requires_grad_(False)
    network.head.output.linear.weight.zero_()
    network.head.output.linear.bias.copy_(torch.eye(actions)[action])
    return network


def player_of_run(settings):
    player = Player(settings.game, Protocol(), settings.frame_stack)
    player.use(placement.initial_q_network(settings, 4), False, make_explorer(settings, 4, games=1))
    return player


def arrays(network):
    return {name: tensor.numpy() for name, tensor in network.state_dict().items()}


def test_an_agent_that_never_fires_ends_at_the_frame_cap():
    slices = list(Evaluator("Breakout", Protocol(max_frames=400), 4, 2).play(always(0, 4), 2, 0, [0]))
    assert slices[-1] == Games((0, 0), cut=2)
    assert len(slices) == 2 + 2 + 100  # making each emulator, seeding it, and each step can be cancelled


def test_scores_are_those_of_whole_games():
    protocol = Protocol(noop_max=0)
    emulator = Emulator("SpaceInvaders", protocol, 4)
    now, total = emulator.reset([0]), 0
    while not now.game_over[0]:
        emulator.send(np.array([1]))
        now = emulator.receive()
        total += now.rewards[0]
    *_, scores = Evaluator("SpaceInvaders", protocol, 4, 2).play(always(1, 6), 2, 0, [0])
    assert scores == Games((total, total), cut=0)
    assert total > 100


def test_a_cancelled_evaluation_does_not_affect_the_next(monkeypatch):
    monkeypatch.setattr("dqn_tui.agents.evaluate._MAX_AT_ONCE", 2)
    evaluator = Evaluator("SpaceInvaders", Protocol(max_frames=1200), 1, 2)
    *_, first = evaluator.play(None, 3, 1, [7])
    for slices in (2, 20):  # while seeding, and while playing
        list(itertools.islice(evaluator.play(None, 3, 1, [8]), slices))
        *_, again = evaluator.play(None, 3, 1, [7])
        assert first == again
    assert len(first.scores) == 3 and len(set(first.scores)) > 1


def test_each_game_keeps_its_own_hidden_state_when_others_end(monkeypatch):
    network, seen = QNetwork(Architecture(network="recurrent", actions=4, stack=1)), []

    def q_values(stacks, hidden_state):
        if not hidden_state.any():
            hidden_state[:, 0] = torch.arange(len(hidden_state))
        hidden_state[:, 1] += 1
        seen.append({int(game): int(steps) for game, steps in hidden_state[:, :2]})
        return torch.zeros(len(stacks), 4)

    monkeypatch.setattr(network, "q_values", q_values)
    evaluator = Evaluator("Breakout", Protocol(), 1, 2)
    list(evaluator.play(network, 3, 1, [2]))
    lengths = {game: steps for moment in seen for game, steps in moment.items()}
    assert lengths == {n: emulator._last.lengths[0] for n, emulator in enumerate(evaluator._emulators)}
    assert len(set(lengths.values())) == 3


def test_the_player_explores_as_training_does_except_in_an_evaluation():
    settings = harness.small(exploration="noisy")
    player, weights = player_of_run(settings), arrays(placement.initial_q_network(settings, 4))
    player.load(weights | {"head.output.linear.weight": np.zeros((4, 512), np.float32)})
    means = tuple(weights["head.output.linear.bias"].tolist())
    assert player.start([0], 0).q_values == means
    player.training_step = 0
    assert player.step(0).random
    player.training_step = settings.warmup_steps
    view = player.step(1)
    assert view.q_values != means and not view.random


def test_the_player_shows_the_action_that_it_then_takes():
    player = player_of_run(harness.small())
    player.load(arrays(always(2, 4)))
    first = player.start([0], 0)
    assert (first.q_values, first.action_names[first.action], first.random) == ((0, 0, 1, 0), "RIGHT", False)
    for _ in range(30):
        view = player.step(0)
    paddle = np.frombuffer(view.screens, np.uint8).reshape(2, 210, 160, 3)[1, 190, 8:152].any(1)
    assert paddle[-3:].all() and not paddle[:120].any()
    assert player.step(1).random
