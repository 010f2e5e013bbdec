"""The parts of Beyond The Rainbow, against values worked out by hand."""

import math

import pytest
import torch

from dqn_tui.config import presets
from dqn_tui.config.architecture import Architecture
from dqn_tui.dqn import munchausen
from dqn_tui.dqn.heads.iqn import Iqn
from dqn_tui.dqn.heads.scalar import Scalar
from dqn_tui.dqn.layers import NoisyLinear
from dqn_tui.dqn.networks.impala import ResidualBlock
from dqn_tui.dqn.q_network import QNetwork

BTR = presets.build({"game": "Pong", "preset": "btr"})


def iqn(fractions):
    return Iqn(Architecture(actions=2, part_settings={"fractions": fractions}), features=3)


def test_the_quantile_loss_and_the_priority():
    # The second action has quantiles 1 and 2, at τ = 0.25 and 0.9. The errors are (0.5, 3) and (−0.5, 2).
    outputs = torch.tensor([[[9, 9, 0.25, 0.9], [1, 2, 0.25, 0.9]]])
    loss, error = iqn(2).loss(outputs, torch.tensor([1]), targets=torch.tensor([[1.5, 4.0]]))
    assert loss.item() == pytest.approx((0.25 * 0.125 + 0.25 * 2.5 + 0.1 * 0.125 + 0.9 * 1.5) / 2)
    assert error.item() == pytest.approx((0.5 + 3 + 0.5 + 2) / 2)


def test_each_quantile_is_that_of_its_own_state_action_and_fraction():
    head, features = iqn(4), torch.randn(5, 3)
    outputs = head(features)
    fraction = outputs[3, 1, 4 + 2]
    embedding = torch.cos(math.pi * torch.arange(64) * fraction) @ head.hidden.embedding.weight.T
    mixed = features[3] * (embedding + head.hidden.embedding.bias).relu()
    torch.testing.assert_close(outputs[3, :, 2], head.output.linear(head.hidden.dense(mixed).relu()))
    torch.testing.assert_close(head.q_values(outputs), outputs[:, :, :4].mean(2))


def test_the_soft_target():
    # Q-values 0.03 · ln 3 apart give π = (1/4, 3/4), whose entropy is 0.5623.
    gap, returns, discounts = 0.03 * math.log(3), torch.tensor([1.0, 2.0]), torch.tensor([0.5, 0.0])
    value = 1 + 0.75 * gap + 0.03 * 0.562335
    scalar = torch.tensor([[1.0], [1 + gap]]).expand(2, 2, 1)
    found = munchausen.soft_target(Scalar(Architecture(actions=2), 3), returns, discounts, scalar)
    torch.testing.assert_close(found, torch.tensor([[1 + 0.5 * value], [2.0]]))

    quantiles = torch.tensor([[0.0, 2.0, 0.1, 0.7], [gap - 1, gap + 3, 0.1, 0.7]]).expand(2, 2, 4)
    found = munchausen.soft_target(iqn(2), returns, discounts, quantiles)
    torch.testing.assert_close(found, torch.tensor([[1 + 0.5 * (value + x) for x in (-1.75, 1.75)], [2, 2]]))


def test_spectral_norm_divides_by_the_largest_singular_value():
    torch.manual_seed(0)
    layer = ResidualBlock(2, normalised=True).conv1
    with torch.no_grad():
        layer.parametrizations.weight.original.zero_()[:, :, 1, 1] = torch.tensor([[4.0, 0], [0, 1]])
    weights = [layer.weight for _ in range(10)]  # each is a step of the power iteration
    torch.testing.assert_close(weights[-1][:, :, 1, 1], torch.tensor([[1, 0], [0, 0.25]]))


def test_the_layers_are_the_papers():
    q_network = QNetwork(Architecture.of(BTR, actions=6))
    convolutions = [layer for layer in q_network.modules() if isinstance(layer, torch.nn.Conv2d)]
    assert [layer.out_channels for layer in convolutions] == [32] * 5 + [64] * 10
    assert [hasattr(layer, "parametrizations") for layer in convolutions] == [False, *[True] * 4] * 3
    noisy = [tuple(layer.weight.shape) for layer in q_network.modules() if isinstance(layer, NoisyLinear)]
    assert noisy == [(2 * 512, 2304), (1, 512), (6, 512)]
    assert q_network.head.hidden.embedding.weight.shape == (2304, 64)
    x = torch.randn(1, 2, 11, 11)
    assert torch.equal(q_network.network.pool(x), torch.nn.functional.adaptive_max_pool2d(x, 6))


@pytest.mark.parametrize(
    ("step", "epsilon"), [(199_999, 1), (2_000_000, 0.3742), (24_999_999, 0.01), (25_000_000, 0)]
)
def test_epsilon_falls_exponentially_and_is_off_in_the_second_half(step, epsilon):
    assert BTR.epsilon(step) == pytest.approx(epsilon, abs=1e-4)
