"""Each network against the same one written the obvious way."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from dqn_tui.agent import policy
from dqn_tui.agent.layers import Context
from dqn_tui.agent.network import Network, mean_screen, to_blocks
from dqn_tui.config.architecture import Architecture
from tests.agent import plain

STACKS = plain.random_transitions(6, 0)[0][:, :4].contiguous()


def made(**shape):
    network = Network(Architecture(actions=6, **shape), torch.float32)
    weights = network.initial_weights(0, 0.5)
    network.load(weights)
    return network, weights


def features(weights, x):
    for name, stride in (("conv1", 4), ("conv2", 2), ("conv3", 1)):
        x = F.conv2d(x, weights[f"{name}.weight"], weights[f"{name}.bias"], stride).relu()
    return x.flatten(1)


def linear(weights, name, x, rows=slice(None)):
    return F.linear(x, weights[f"{name}.weight"].flatten(1)[rows], weights[f"{name}.bias"][rows])


@pytest.mark.parametrize("stack", [1, 4])
def test_the_network_is_the_papers(stack):
    (network, weights), stacks = made(stack=stack), STACKS[:, :stack].contiguous()
    torch.testing.assert_close(policy.q_values(network, stacks), plain.network(weights)(stacks / 255))


def test_initial_weights_are_spread_like_pytorchs():
    _, weights = made()
    default = plain.network(weights)
    for layer in default:
        getattr(layer, "reset_parameters", lambda: None)()
    for name, parameter in default.named_parameters():
        tolerance = 0.05 if parameter.numel() > 1000 else 0.6
        assert weights[plain.our_name(name)].std() == pytest.approx(parameter.std().item(), rel=tolerance)


def test_the_linear_model():
    network, weights = made(kind="linear")
    assert weights.keys() == {"output.weight", "output.bias"}
    expected = linear(weights, "output", STACKS.flatten(1) / 255)
    torch.testing.assert_close(policy.q_values(network, STACKS), expected)


def test_dueling_streams_under_a_categorical_head():
    network, weights = made(dueling=True, streams=2, atoms=3, value_limit=2)
    first, second = linear(weights, "dense", features(weights, STACKS / 255)).relu().split(512, 1)
    value = linear(weights, "output", first, slice(3)).view(-1, 1, 3)
    advantages = linear(weights, "output", second, slice(3, None)).view(-1, 6, 3)
    chances = (value + advantages - advantages.mean(1, keepdim=True)).softmax(2)
    torch.testing.assert_close(policy.q_values(network, STACKS), 2 * (chances[..., 2] - chances[..., 0]))


def test_centred_input_and_layer_norm():
    network, weights = made(centred_input=True, layer_norm=True)
    mean = mean_screen(to_blocks(STACKS))
    assert torch.equal(mean, STACKS.flatten(0, 1).float().mean(0).round())
    network.load(weights | {"mean_screen": mean, "output.weight": (output := torch.randn(6, 512) / 20)})
    hidden = F.layer_norm(linear(weights, "dense", features(weights, (STACKS - mean) * 4 / 255)), [512])
    expected = F.linear(hidden.relu(), output, weights["output.bias"])
    torch.testing.assert_close(policy.q_values(network, STACKS), expected, atol=1e-4, rtol=0)


def test_noise_is_factorised_and_without_it_the_mean_weights_play():
    network, weights = made(noisy=True)
    assert weights["dense.weight_sigma"].unique().item() == pytest.approx(0.5 / 3136**0.5)
    torch.testing.assert_close(policy.q_values(network, STACKS), plain.network(weights)(STACKS / 255))

    noise = network.draw_noise(np.random.default_rng(0), 1)
    assert (noise * noise.abs()).std() == pytest.approx(1, abs=0.05)
    dense_in, dense_out, output_in, output_out = noise[0].split([3136, 512, 512, 6])
    inputs = (dense_in.view(7, 7, 64).permute(2, 0, 1), output_in)
    for name, before, after in zip(("dense", "output"), inputs, (dense_out, output_out), strict=True):
        weights[f"{name}.weight"] += weights[f"{name}.weight_sigma"] * torch.tensordot(after, before, 0)
        weights[f"{name}.bias"] += weights[f"{name}.bias_sigma"] * after
    expected = plain.network(weights)(STACKS / 255)
    torch.testing.assert_close(policy.q_values(network, STACKS, noise=noise), expected)


def test_the_lstm_is_pytorchs_in_sequences_and_step_by_step():
    (network, weights), screens = made(kind="recurrent", stack=1), STACKS[:, :1].contiguous()
    lstm = nn.LSTM(3136, 512, batch_first=True).requires_grad_(False)
    ours = (weights["lstm.weight"].flatten(1), weights["lstm.recurrent_weight"], weights["lstm.bias"])
    for parameter, value in zip(lstm.parameters(), (*ours, torch.zeros(1)), strict=True):
        parameter.copy_(value)
    expected = linear(weights, "output", lstm(features(weights, screens / 255).view(2, 3, -1))[0])
    torch.testing.assert_close(network(to_blocks(screens), Context(steps=3)).view(2, 3, 6), expected)
    memory = network.new_memory(2)
    played = [policy.q_values(network, screens[step::3].contiguous(), memory) for step in range(3)]
    torch.testing.assert_close(torch.stack(played, 1), expected)
