"""What is rearranged for speed gives what the stock code gives."""

import copy

import pytest
import torch
from torch import nn

from dqn_tui.devices import descent, kernels, placement
from dqn_tui.dqn.optimiser import Adam, RMSProp
from tests import harness


@pytest.mark.parametrize(
    ("channels", "kernel", "stride", "side"),
    [(4, 8, 4, 84), (1, 8, 4, 84), (3, (4, 2), 2, 20), (3, 4, 2, 21)],
)
def test_a_folded_convolution_has_the_same_outputs_and_gradients(channels, kernel, stride, side):
    stock = nn.Conv2d(channels, 5, kernel, stride).double().to(memory_format=torch.channels_last)
    kernels.speed_up(folded := copy.deepcopy(stock))
    assert "forward" in vars(folded)
    x = torch.randn(2, channels, side, side, dtype=torch.float64, requires_grad=True)
    results = [
        (y := layer(x), *torch.autograd.grad(y.square().sum(), [x, *layer.parameters()]))
        for layer in (stock, folded)
    ]
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("preset", ["nature", "fast", "drqn"])
@pytest.mark.parametrize("kind", [torch.uint8, torch.float32])
def test_a_network_that_folds_its_pixels_has_the_same_features_and_gradients(preset, kind):
    settings = harness.small(preset=preset)
    stock = placement.initial_q_network(settings, actions=4).network
    stacks = torch.randint(256, (2, settings.frame_stack + 1, 84, 84), dtype=torch.uint8)[:, 1:].to(kind)
    stock.pixels.centre_on(stacks[:, 0])
    kernels.speed_up(folded := copy.deepcopy(stock))
    results = [
        (y := network.convolve(stacks), *torch.autograd.grad(y.mean(), network.conv1.weight))
        for network in (stock, folded)
    ]
    torch.testing.assert_close(*results)


def test_stacks_keep_their_bytes_in_the_channels_last_layout():
    stacks = torch.randint(256, (3, 5, 84, 84), dtype=torch.uint8)[:, 1:]
    moved = kernels.channels_last(stacks)
    assert torch.equal(moved, stacks) and moved.is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize("kind", [RMSProp, Adam])
def test_eager_steps_equal_the_plain_ones(kind):
    weights = {str(shape): torch.rand(shape) for shape in ((), (7,), (301, 1000))}
    theirs, settings = copy.deepcopy(weights), harness.small(learning_rate=0.1)
    plain, faster = kind(weights, settings), kind(theirs, settings)
    descent.speed_up(faster)
    for _ in range(3):
        gradients = [torch.randn_like(weight) for weight in weights.values()]
        plain.step(weights, gradients)
        faster.step(theirs, gradients)
    torch.testing.assert_close((theirs, faster.state_dict()), (weights, plain.state_dict()))
