"""The targets, the losses and the optimisers against values worked out by hand."""

import math
from types import SimpleNamespace

import pytest
import torch

from dqn_tui.config import presets
from dqn_tui.config.architecture import Architecture
from dqn_tui.dqn import munchausen
from dqn_tui.dqn.optimiser import Adam, RMSProp
from dqn_tui.dqn.q_network import QNetwork
from dqn_tui.dqn.replay import Batch
from dqn_tui.dqn.update import target_pass, update

T = torch.tensor


def settings_of(**changes):
    return presets.build({"game": "Pong", "network": "linear", "frame_stack": 1} | changes)


@torch.no_grad()
def table(settings, outputs):
    """A linear network of two actions that gives `outputs[i]` for the screen with only pixel i lit."""
    q_network = QNetwork(Architecture.of(settings, 2))
    layer = q_network.head.output.linear
    layer.bias.zero_()
    layer.weight[:, : len(outputs)] = T(outputs).flatten(1).T
    return q_network


def loss_of(outputs, actions, returns, discounts, valuing, choosing=None, weights=None, **changes):
    """The loss, its gradient by `outputs`, and the errors.

    For the next states, the target network gives `valuing` and the online network `choosing`.
    """
    settings, count, gradients = settings_of(**changes), len(actions), []
    online, target = table(settings, outputs + (choosing or valuing)), table(settings, outputs + valuing)
    states, next_states = (torch.eye(2 * count, 84 * 84) * 255).byte().view(2, count, 1, 84, 84)
    steps = map(T, (actions, returns, discounts, weights or [1.0] * count))
    batch = Batch(states, next_states, None, *steps, None)
    optimiser = SimpleNamespace(step=lambda _, given: gradients.extend(given))
    loss, errors = update(online, target, optimiser, batch, target_pass(target, batch), settings)
    assert not gradients[0][:, count:].any(), "no gradient flows through the target"
    return loss.item(), gradients[0][:, :count].T.flatten().tolist(), errors.tolist()


def test_target():
    valuing = [[3, 2], [0, 5], [-7, -2]]
    *_, errors = loss_of([[0, 0]] * 3, [0] * 3, [1.0, -1.0, 0.0], [0.99, 0, 0.99], valuing)
    assert errors == pytest.approx([1 + 2.97, -1, -1.98])


def test_loss_and_its_clipped_gradient():
    # The targets are 0 + 0.5 · 2 and 3.
    loss, gradient, _ = loss_of([[9, 1.5], [0, 9]], [1, 0], [0.0, 3.0], [0.5, 0], [[2, -4], [7, 7]])
    assert loss == (0.5 * 0.5**2 + (3 - 0.5)) / 2
    assert gradient == [0, 0.5 / 2, -1 / 2, 0]


@pytest.mark.parametrize(("double_q", "target"), [(True, 0.5), (False, 4)])
def test_double_q_values_the_action_that_the_online_network_picks(double_q, target):
    *_, errors = loss_of([[0, 0]], [0], [0.0], [0.5], [[1, 8]], choosing=[[3, 2]], double_q=double_q)
    assert errors == [target]


def test_munchausen_lowers_the_target_of_a_poor_action():
    bonuses = munchausen.bonus(T([[1.0, 1.0], [1.0, 1.5], [1.0, 4.0]]), T([0, 0, 0]))
    assert bonuses.tolist() == pytest.approx([-0.03 * math.log(2), -0.5, -1])
    _, gradient, _ = loss_of([[1, 1.5]], [0], [1.0], [0.0], [[0, 0]], munchausen=0.9)
    assert gradient == pytest.approx([0.45, 0])


def test_categorical_target():
    head = QNetwork(Architecture.of(settings_of(head="categorical", atoms=3, value_limit=1), 1)).head
    logits = T([[[0.2, 0.3, 0.5]]] * 3).log()
    targets = head.target(T([0.25, 0.0, 5.0]), T([0.5, 0.0, 0.5]), logits, T([0, 0, 0]))
    # In the first row, the atoms move to -0.25, 0.25 and 0.75.
    first = [0.2 * 0.25, 0.2 * 0.75 + 0.3 * 0.75 + 0.5 * 0.25, 0.3 * 0.25 + 0.5 * 0.75]
    torch.testing.assert_close(targets, T([first, [0, 1, 0], [0, 0, 1]]))


def test_the_categorical_loss_picks_by_the_mean_and_gives_its_kl_as_the_error():
    valuing = T([[[0.4, 0.6], [0.25, 0.75]]]).log().tolist()
    changes = {"head": "categorical", "atoms": 2, "value_limit": 1}
    loss, gradient, errors = loss_of([[[0, 0], [5, 0]]], [0], [0.0], [1.0], valuing, **changes)
    assert [loss] == errors == pytest.approx([0.25 * math.log(0.5) + 0.75 * math.log(1.5)])
    assert gradient == pytest.approx([0.5 - 0.25, 0.5 - 0.75, 0, 0])


def test_weights_scale_the_losses_and_not_the_errors():
    loss, _, errors = loss_of(
        [[1, 0], [0, 0]], [0, 0], [0.0, 3.0], [0.0, 0.0], [[0, 0]] * 2, weights=[1, 0.25]
    )
    assert (loss, errors) == ((0.5 + 0.25 * 2.5) / 2, [-1, 3])


def descent(*weights, **changes):
    """A function that takes one step on `weights`, given the gradient of each."""
    settings, parameters = settings_of(**changes), dict(zip("wv", weights, strict=False))
    optimiser = (Adam if settings.optimiser == "adam" else RMSProp)(parameters, settings)
    return lambda *gradients: optimiser.step(parameters, [T([gradient]) for gradient in gradients])


def test_two_rmsprop_steps():
    weight = torch.zeros(1)
    step = descent(weight, learning_rate=0.1, rmsprop_epsilon=0.06)
    step(2.0)
    # g = 0.1, n = 0.2, so the root is of 0.2 - 0.01 + 0.06 = 0.25
    assert weight.item() == pytest.approx(-0.1 * 2 / 0.5)
    step(-1.0)
    # g = 0.045, n = 0.24, so the root is of 0.24 - 0.002025 + 0.06 = 0.297975
    assert weight.item() == pytest.approx(-0.4 + 0.1 / 0.297975**0.5)


def test_two_adam_steps():
    weight = torch.zeros(1)
    step = descent(weight, optimiser="adam", learning_rate=0.1, adam_epsilon=0.5)
    step(2.0)
    assert weight.item() == pytest.approx(-0.1 * 2 / 2.5)
    step(-1.0)
    # The moments are 0.08 and 0.004996, and their corrections 0.19 and 0.001999.
    assert weight.item() == pytest.approx(-0.08 - 0.1 * 0.08 / 0.19 / ((0.004996 / 0.001999) ** 0.5 + 0.5))


PLAIN_DESCENT = {"learning_rate": 1, "rmsprop_decay": 0, "rmsprop_epsilon": 1}


@pytest.mark.parametrize(("gradient", "expected"), [((3.0, 4.0), (-0.6, -0.8)), ((0.3, 0.4), (-0.3, -0.4))])
def test_the_bound_is_on_the_norm_of_the_whole_gradient(gradient, expected):
    weights = torch.zeros(2, 1)
    descent(*weights, **PLAIN_DESCENT, max_gradient_norm=1)(*gradient)
    assert weights.flatten().tolist() == pytest.approx(expected)


@pytest.mark.parametrize(("updates", "share"), [(25, 1 / 2), (125, 1 / 4)])
def test_the_rate_falls_like_a_root(updates, share):
    weight = torch.zeros(1)
    step = descent(weight, **PLAIN_DESCENT, rate_halving_steps=100)
    for _ in range(updates - 1):
        step(0.0)
    step(1.0)
    assert weight.item() == pytest.approx(-share)
