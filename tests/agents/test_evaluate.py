import itertools

import numpy as np
import torch

from dqn_tui.agent.network import Network
from dqn_tui.agents.evaluate import Evaluator
from dqn_tui.agents.player import Player
from dqn_tui.atari.emulator import Emulator
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config.architecture import Architecture
from dqn_tui.config.settings import Settings


def always(action, actions):
    network = Network(Architecture(actions=actions), torch.float32)
    weights = {name: torch.zeros_like(w) for name, w in network.initial_weights(0).items()}
    weights["output.bias"][action] = 1
    network.load(weights)
    return network


def test_an_agent_that_never_fires_ends_at_the_frame_cap():
    slices = list(
        map(list, Evaluator("Breakout", Protocol(max_frames=400), 4, 2).play(always(0, 4), 2, 0, [0]))
    )
    assert slices[-1] == [0, 0]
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
    assert scores == [total, total]
    assert total > 100


def test_a_cancelled_evaluation_does_not_affect_the_next(monkeypatch):
    monkeypatch.setattr("dqn_tui.agents.evaluate._MAX_AT_ONCE", 2)
    evaluator = Evaluator("SpaceInvaders", Protocol(max_frames=1200), 1, 2)
    *_, first = evaluator.play(None, 3, 1, [7])
    for slices in (2, 20):  # while seeding, and while playing
        list(itertools.islice(evaluator.play(None, 3, 1, [8]), slices))
        *_, again = evaluator.play(None, 3, 1, [7])
        assert first == again
    assert len(first) == 3 and len(set(first)) > 1


def test_each_game_keeps_its_own_memory_when_others_end(monkeypatch):
    network, seen = Network(Architecture(kind="recurrent", actions=4, stack=1), torch.float32), []

    def q_values(network, stacks, memory):
        if not memory.any():
            memory[:, 0, 0] = torch.arange(len(memory))
        memory[:, 1, 0] += 1
        seen.append({int(game): int(steps) for game, steps in memory[:, :, 0]})
        return torch.zeros(len(stacks), 4)

    monkeypatch.setattr("dqn_tui.agent.policy.q_values", q_values)
    evaluator = Evaluator("Breakout", Protocol(), 1, 2)
    list(evaluator.play(network, 3, 1, [2]))
    lengths = {game: steps for moment in seen for game, steps in moment.items()}
    assert lengths == {n: emulator._last.lengths[0] for n, emulator in enumerate(evaluator._emulators)}
    assert len(set(lengths.values())) == 3


def test_the_player_is_noisy_except_in_an_evaluation():
    player = Player.of_run(Settings(game="Breakout", noisy=True), torch.float32)
    weights = Network(Architecture(actions=4, noisy=True), torch.float32).initial_weights(0, 0.5)
    player.load(weights | {"output.weight": torch.zeros(4, 512)})
    player.start([0], 0)
    assert player.step(0, evaluating=True).q_values == tuple(weights["output.bias"].tolist())
    assert player.step(0).q_values != tuple(weights["output.bias"].tolist())


def test_the_player_shows_the_action_that_it_then_takes():
    player = Player.of_run(Settings(game="Breakout"), torch.float32)
    player.load(always(2, 4).state_dict())
    first = player.start([0], 0)
    assert (first.q_values, first.action_names[first.action], first.random) == ((0, 0, 1, 0), "RIGHT", False)
    for _ in range(30):
        view = player.step(0)
    paddle = np.frombuffer(view.screens, np.uint8).reshape(2, 210, 160, 3)[1, 190, 8:152].any(1)
    assert paddle[-3:].all() and not paddle[:120].any()
    assert player.step(1).random
