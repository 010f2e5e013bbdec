"""Each Q-network, as training lays it out, against its equations."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from dqn_tui.config.architecture import Architecture
from dqn_tui.devices import precision
from dqn_tui.devices.hardware import CPU
from dqn_tui.dqn.layers import without_noise
from dqn_tui.dqn.q_network import QNetwork

STACKS = torch.randint(256, (6, 4, 84, 84), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


def made(**architecture):
    """A Q-network, and live views of its weights."""
    torch.manual_seed(0)
    q_network = precision.move(QNetwork(Architecture(actions=6, **architecture)), CPU, torch.float32)
    return q_network.requires_grad_(False), q_network.state_dict()


def q_values(q_network, stacks=STACKS):
    return q_network.q_values(stacks, q_network.initial_state(len(stacks)))


def convolved(weights, x):
    for name, stride in (("network.conv1", 4), ("network.conv2", 2), ("network.conv3", 1)):
        x = F.conv2d(x, weights[f"{name}.weight"], weights[f"{name}.bias"], stride).relu()
    return x.flatten(1)


def linear(weights, name, x):
    return F.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])


def papers(weights, stacks=STACKS):
    hidden = linear(weights, "network.dense", convolved(weights, stacks / 255)).relu()
    return linear(weights, "head.output.linear", hidden)


@pytest.mark.parametrize("stack", [1, 4])
def test_the_network_is_the_papers(stack):
    (q_network, weights), stacks = made(stack=stack), STACKS[:, :stack]
    shapes = [tuple(weight.shape) for name, weight in weights.items() if name.endswith("weight")]
    assert shapes == [(32, stack, 8, 8), (64, 32, 4, 4), (64, 64, 3, 3), (512, 3136), (6, 512)]
    torch.testing.assert_close(q_values(q_network, stacks), papers(weights, stacks))


def test_the_linear_model():
    q_network, weights = made(network="linear")
    assert weights.keys() == {"head.output.linear.weight", "head.output.linear.bias"}
    expected = linear(weights, "head.output.linear", STACKS.flatten(1) / 255)
    torch.testing.assert_close(q_values(q_network), expected)


@pytest.mark.parametrize("shared_stream", [False, True])
def test_dueling_streams_under_a_categorical_head(shared_stream):
    atoms = {"atoms": 3, "value_limit": 2}
    q_network, weights = made(
        dueling=True, shared_stream=shared_stream, head="categorical", part_settings=atoms
    )
    streams = linear(weights, "network.dense", convolved(weights, STACKS / 255)).relu().split(512, 1)
    assert len(streams) == (1 if shared_stream else 2)
    value = linear(weights, "head.output.value", streams[0]).view(-1, 1, 3)
    advantages = linear(weights, "head.output.advantage", streams[-1]).view(-1, 6, 3)
    chances = (value + advantages - advantages.mean(1, keepdim=True)).softmax(2)
    torch.testing.assert_close(q_values(q_network), 2 * (chances[..., 2] - chances[..., 0]))


def test_centred_input_and_layer_norm():
    q_network, weights = made(centred_input=True, part_settings={"layer_norm": True})
    assert not q_values(q_network).any()
    q_network.network.pixels.centre_on(STACKS[:, -1])
    weights["head.output.linear.weight"].normal_(std=0.05)
    centred = (STACKS - STACKS[:, -1].float().mean(0).round()) * 4 / 255
    hidden = F.layer_norm(linear(weights, "network.dense", convolved(weights, centred)), [512])
    expected = linear(weights, "head.output.linear", hidden.relu())
    torch.testing.assert_close(q_values(q_network), expected, atol=1e-4, rtol=0)


def test_noise_is_factorised_and_without_it_the_mean_weights_play():
    q_network, weights = made(noisy=True)
    assert weights["network.dense.weight_sigma"].unique().item() == pytest.approx(0.5 / 3136**0.5)
    with without_noise(q_network):
        torch.testing.assert_close(q_values(q_network), papers(weights))
    assert not torch.equal(q_values(q_network), q_values(q_network))
    noise = q_network.network.dense.draw_noise()
    assert (noise * noise.abs()).std() == pytest.approx(1, abs=0.05)

    for name in ("network.dense", "head.output.linear"):
        layer = q_network.get_submodule(name)
        noise = layer.draw_noise()
        layer.draw_noise = noise.clone
        before, after = noise.split([layer.in_features, layer.out_features])
        weights[f"{name}.weight"] = layer.weight + layer.weight_sigma * torch.outer(after, before)
        weights[f"{name}.bias"] = layer.bias + layer.bias_sigma * after
    torch.testing.assert_close(q_values(q_network), papers(weights))


def test_the_lstm_is_pytorchs_in_sequences_and_step_by_step():
    (q_network, weights), sequences = made(network="recurrent", stack=1), STACKS[:, :1].unflatten(0, (2, 3))
    lstm = nn.LSTM(3136, 512, batch_first=True).requires_grad_(False)
    ours = [
        weights[f"network.{x}"] for x in ("input_gates.weight", "hidden_gates.weight", "input_gates.bias")
    ]
    for parameter, value in zip(lstm.parameters(), ours, strict=False):
        assert value.std() == pytest.approx(parameter.std().item(), rel=0.05)
        parameter.copy_(value)
    lstm.bias_hh_l0.zero_()
    hidden, _ = lstm(convolved(weights, STACKS[:, :1] / 255).view(2, 3, -1))
    expected = linear(weights, "head.output.linear", hidden)
    torch.testing.assert_close(q_network(sequences).view(2, 3, 6), expected)
    hidden_state = q_network.initial_state(2)
    played = [q_network.q_values(stacks, hidden_state) for stacks in sequences.unbind(1)]
    torch.testing.assert_close(torch.stack(played, 1), expected)
