import copy

import pytest
import torch
from torch import nn

from dqn_tui.config.settings import Settings
from dqn_tui.devices import placement, precision
from dqn_tui.devices.hardware import CPU
from dqn_tui.dqn.agent import Agent
from dqn_tui.dqn.diagnostics import Diagnostics, dormant
from dqn_tui.dqn.loop import Loop
from dqn_tui.dqn.replay import Replay
from dqn_tui.trainer.measurements import Measurements
from tests import harness
from tests.devices import rounds


def test_a_unit_is_dormant_beside_its_own_layer():
    assert dormant(torch.tensor([0, 0.02, 0.03, 3.95])).tolist() == [1, 1, 0, 0]
    assert dormant(torch.zeros(3)).tolist() == [1, 1, 1]


def test_a_return_ends_at_a_terminal_at_the_end_of_its_game_or_at_the_horizon():
    replay = Replay(Settings(game="Pong", envs=1, discount=0.5), 100, CPU)
    rewards, lengths = [0, 1, 2, 4, 8, 16, 32, 0, -64], [0, 1, 2, 3, 4, 5, 6, 0, 1]
    fields = (
        torch.zeros(9),
        torch.tensor(rewards).float(),
        torch.arange(9) == 2,
        torch.tensor(lengths).int(),
    )
    replay.add(torch.zeros(9, 1, 84, 84, dtype=torch.uint8), *(field[:, None] for field in fields))
    returns = replay.received_returns(replay.at(torch.arange(7)[None]).indices[0], horizon=3)
    assert returns.tolist() == [1 + 1, 2, 4 + 4 + 4, 8 + 8 + 8, 16 + 16, 32, -64]
    assert replay.largest_reward() == 64


def test_a_network_that_ignores_the_screen_gives_the_values_worked_out_by_hand():
    settings = harness.small(discount=0.5)
    agent = harness.loop_for(settings).agent
    screens, zeros = torch.zeros(2, 84, 84, dtype=torch.uint8), torch.zeros(2)
    for length in range(60):  # always the second action, and a reward of 1
        agent.store(screens, zeros.long() + 1, zeros + 1, zeros.bool(), zeros.int() + length)
    for q_network in (agent.online, agent.target):
        nn.init.constant_(q_network.network.dense.bias, -1000)
        q_network.head.output.linear.bias.data = torch.tensor([0, 2.25, 3, 1])
    scalars, shares = Diagnostics(agent).measure(int(agent.replay.size))
    error = 1 + 0.5 * 3 - 2.25  # only that action's bias has a gradient, which is this too
    expected = {"td_error": error, "gradient_norm": error, "predicted_value": 3, "action_gap": 0.75}
    expected |= {"received_return": 2 - 0.5**6, "dormant_in_worst_layer": 1, "weight_change": 0}
    assert {name: scalars[name].item() for name in expected} == pytest.approx(expected)
    assert shares.tolist() == [0, 0, 1, 0] and 512 / 672 <= scalars["dormant_units"] < 1


def measuring(loop, play_round, step):
    measurements = Measurements(loop)
    while loop.step < step:
        play_round()
        measurements.begin_if_due(1000.0 * loop.step, int(loop.agent.replay.size))
    return measurements.take()


def test_measuring_changes_no_number_even_with_noise_dropout_and_batch_norm():
    settings, states = harness.small(preset="rainbow", warmup_steps=20, update_period_steps=2), []
    for measured in (False, True):
        online = placement.initial_q_network(settings, 4)
        online.network.norm = nn.Sequential(nn.BatchNorm1d(1024), nn.Dropout()).eval()
        loop = Loop(placement.make_agent(settings, online), lambda row, rewards: None)
        loop.start(copy.copy(harness.shared_emulator(settings)))
        if measured:
            assert measuring(loop, loop.play_round, 26)["diagnostics/gradient_norm"] > 0
        harness.train_until(loop, 26)
        states.append(loop.agent.state_dict() | loop.agent.replay.state() | {"random": torch.get_rng_state()})
    harness.assert_same_tensors(*states)


@pytest.mark.parametrize(
    ("variant", "replay_device"), [("fast", "cpu"), *((name, "meta") for name in harness.VARIANTS)]
)
def test_measuring_needs_no_value_from_the_device(variant, replay_device):
    settings = harness.small(**harness.VARIANTS[variant] | {"discount": 0.5})
    online = precision.move(placement.initial_q_network(settings, 6), torch.device("meta"), torch.float32)
    scalars, shares = Diagnostics(Agent(settings, online, torch.device(replay_device))).measure(500)
    assert shares.shape == (6,) and {value.shape for value in scalars.values()} == {()}
    assert {"td_error", "received_return"} < scalars.keys()


@pytest.mark.cuda
@pytest.mark.parametrize(
    "changes", [{"preset": "rainbow"}, {"preset": "fast", "replay_memory": "host"}], ids=str
)
def test_measuring_between_cuda_graphs_changes_no_number(changes):
    settings = harness.small(device="cuda", envs=16, **changes)
    plain, measured = rounds.trained(settings, 400), rounds.trained(settings, 200)
    scalars = measuring(measured.loop, measured.accelerator.play_round, 400)
    assert scalars["diagnostics/gradient_norm"] > 0 and 0 <= scalars["machine/gpu_load"] <= 1
    harness.assert_same_tensors(plain.agent.state_dict(), measured.agent.state_dict())
