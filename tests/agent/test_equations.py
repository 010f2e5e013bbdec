"""The targets, the losses and the optimisers against values worked out by hand."""

import math

import pytest
import torch

from dqn_tui.agent import losses, objective
from dqn_tui.agent.network import Network
from dqn_tui.agent.optimiser import Optimiser
from dqn_tui.agent.replay import Batch
from dqn_tui.config.architecture import Architecture
from dqn_tui.config.settings import Settings

T = torch.tensor
ONE = T(1.0)


def loss_of(outputs, actions, returns, discounts, valuing, choosing=None, number=1.0, **changes):
    """The loss, its gradient and the errors. Each sample is one step, unless `reaches` says otherwise."""
    reaches = T(changes.pop("reaches", [[1]] * len(actions)))
    priorities = T(changes.pop("priorities", [1.0] * len(reaches)))
    settings = Settings(game="Pong", **changes)
    network = Network(Architecture.of(settings, 2), torch.float32)
    outputs, valuing, choosing = (
        T(values, dtype=torch.float32).view(len(actions), 2, -1)
        for values in (outputs, valuing, choosing or valuing)
    )
    steps = (T(field).view_as(reaches) for field in (actions, returns, discounts))
    batch = Batch(None, *steps, reaches, None, priorities)
    loss, errors = objective.loss_and_errors(
        settings, network, batch, outputs.requires_grad_(), valuing, choosing, T(number)
    )
    return loss.item(), torch.autograd.grad(loss, outputs)[0].flatten().tolist(), errors.tolist()


def test_target():
    targets = losses.q_target(T([1.0, -1.0, 0.0]), T([0.99, 0, 0.99]), T([3.0, 5.0, -2.0]))
    assert targets.tolist() == pytest.approx([1 + 2.97, -1, -1.98])


def test_loss_and_its_clipped_gradient():
    # The targets are 0 + 0.5 · 2 and 3.
    loss, gradient, _ = loss_of([[9, 1.5], [0, 9]], [1, 0], [0.0, 3.0], [0.5, 0], [[2, -4], [7, 7]])
    assert loss == (0.5 * 0.5**2 + (3 - 0.5)) / 2
    assert gradient == [0, 0.5 / 2, -1 / 2, 0]


def test_double_q_values_the_action_that_the_online_network_picks():
    loss, *_ = loss_of([[0, 0]], [0], [0.0], [0.5], valuing=[[1, 8]], choosing=[[3, 2]], double_q=True)
    assert loss == 0.5 * 0.5**2


def test_munchausen_lowers_the_target_of_a_poor_action():
    bonuses = losses.munchausen_bonus(T([[1.0, 1.0], [1.0, 1.5], [1.0, 4.0]]), T([0, 0, 0]))
    assert bonuses.tolist() == pytest.approx([-0.03 * math.log(2), -0.5, -1])
    _, gradient, _ = loss_of([[1, 1.5]], [0], [1.0], [0.0], [[0, 0]], munchausen=0.9)
    assert gradient == pytest.approx([0.45, 0])


def test_categorical_target():
    support, logits = T([-1.0, 0.0, 1.0]), T([[0.2, 0.3, 0.5]] * 3).log()
    targets = losses.categorical_target(T([0.25, 0.0, 5.0]), T([0.5, 0.0, 0.5]), logits, support)
    # In the first row, the atoms move to -0.25, 0.25 and 0.75.
    first = [0.2 * 0.25, 0.2 * 0.75 + 0.3 * 0.75 + 0.5 * 0.25, 0.3 * 0.25 + 0.5 * 0.75]
    torch.testing.assert_close(targets, T([first, [0, 1, 0], [0, 0, 1]]))


def test_the_categorical_loss_picks_by_the_mean_and_gives_its_kl_as_the_error():
    ahead = T([[[0.4, 0.6], [0.25, 0.75]]]).log().tolist()
    changes = {"categorical": True, "atoms": 2, "value_limit": 1, "prioritised_replay": True}
    loss, gradient, errors = loss_of([[[0, 0], [5, 0]]], [0], [0.0], [1.0], ahead, **changes)
    assert [loss] == errors == pytest.approx([0.25 * math.log(0.5) + 0.75 * math.log(1.5)])
    assert gradient == pytest.approx([0.5 - 0.25, 0.5 - 0.75, 0, 0])


@pytest.mark.parametrize(("number", "weight"), [(0.0, 4**-0.4), (50.0, 4**-0.7), (500.0, 4**-1)])
def test_importance_weights_grow_stricter_as_the_run_goes(number, weight):
    changes = {"prioritised_replay": True, "steps": 500, "warmup_steps": 100, "priorities": [0.5, 2.0]}
    loss, _, errors = loss_of(
        [[1, 0], [0, 0]], [0, 0], [0.0, 3.0], [0.0, 0.0], [[0, 0]] * 2, None, number, **changes
    )
    assert (loss, errors) == (pytest.approx((0.5 + weight * 2.5) / 2), [1, 3])


def test_a_sequence_counts_only_the_steps_inside_its_game():
    changes = {"network": "recurrent", "reaches": [[1, 1], [1, 0]]}
    loss, *_ = loss_of([[0, 0]] * 4, [0] * 4, [1.0, 3.0, 2.0, 99.0], [0.0] * 4, [[0, 0]] * 4, **changes)
    assert loss == ((0.5 + 2.5) / 2 + 1.5) / 2


def optimiser_of(*weights, **changes):
    return Optimiser(dict(zip("wv", weights, strict=False)), Settings(game="Pong", **changes))


def test_two_rmsprop_steps():
    weight = torch.zeros(1)
    optimiser = optimiser_of(weight, learning_rate=0.1, rmsprop_epsilon=0.06)
    optimiser.step([T([2.0])], ONE)
    # g = 0.1, n = 0.2, so the root is of 0.2 - 0.01 + 0.06 = 0.25
    assert weight.item() == pytest.approx(-0.1 * 2 / 0.5)
    optimiser.step([T([-1.0])], 2 * ONE)
    # g = 0.045, n = 0.24, so the root is of 0.24 - 0.002025 + 0.06 = 0.297975
    assert weight.item() == pytest.approx(-0.4 + 0.1 / 0.297975**0.5)


def test_two_adam_steps():
    weight = torch.zeros(1)
    optimiser = optimiser_of(weight, optimiser="adam", learning_rate=0.1, adam_epsilon=0.5)
    optimiser.step([T([2.0])], ONE)
    assert weight.item() == pytest.approx(-0.1 * 2 / 2.5)
    optimiser.step([T([-1.0])], 2 * ONE)
    # The moments are 0.08 and 0.004996, and their corrections 0.19 and 0.001999.
    assert weight.item() == pytest.approx(-0.08 - 0.1 * 0.08 / 0.19 / ((0.004996 / 0.001999) ** 0.5 + 0.5))


@pytest.mark.parametrize(("gradient", "expected"), [((3.0, 4.0), (-0.6, -0.8)), ((0.3, 0.4), (-0.3, -0.4))])
def test_the_bound_is_on_the_norm_of_the_whole_gradient(gradient, expected):
    weights = torch.zeros(2, 1)
    optimiser = optimiser_of(
        *weights, learning_rate=1, rmsprop_decay=0, rmsprop_epsilon=1, max_gradient_norm=1
    )
    optimiser.step([T([part]) for part in gradient], ONE)
    assert weights.flatten().tolist() == pytest.approx(expected)


@pytest.mark.parametrize(("number", "share"), [(25, 1 / 2), (125, 1 / 4)])
def test_the_rate_falls_like_a_root(number, share):
    weight = torch.zeros(1)
    optimiser = optimiser_of(
        weight, learning_rate=1, rmsprop_decay=0, rmsprop_epsilon=1, rate_halving_steps=100
    )
    optimiser.step([T([1.0])], number * ONE)
    assert weight.item() == pytest.approx(-share)


def test_steps_too_small_for_bfloat16_still_add_up():
    weight = torch.ones(1, dtype=torch.bfloat16)
    optimiser = optimiser_of(weight, learning_rate=1e-4, rmsprop_decay=0, rmsprop_epsilon=1)
    optimiser.state()["online.w"].fill_(1)
    for _ in range(1250):
        optimiser.step([torch.ones(1, dtype=torch.bfloat16)], ONE)
    assert weight.item() == 0.875
