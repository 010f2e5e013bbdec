"""From the same weights and minibatches, each preset computes what release 0.2.1 did.

`tests/fixtures/updates-0.2.1-PRESET.tar.xz` was made by that release, on a CPU in float32. It has a Breakout
`run/` of 700 steps, whose networks and optimiser were then filled with random numbers that repeat, so that
they compress. Its `updates.npz` has what 0.2.1 went on to compute from that state:

- `q_values`, without noise, for three steps of two games whose screens are `stacks()`;
- the `draws` and `returns` of four minibatches of 8, all drawn at once;
- the `errors` (of a prioritised replay) and `loss_sum` of the four updates, each with the same `noise()`;
- `moved.NAME`, an even sample of up to 500 of the changes to each weight.
"""

import itertools

import numpy as np
import pytest
import torch

import dqn_tui
from dqn_tui.dqn.layers import without_noise
from tests.fixtures import stored

UPDATES, SAMPLED = 4, 500


def stacks(frame_stack):
    return np.random.default_rng(1).integers(256, size=(3, 2, frame_stack, 84, 84), dtype=np.uint8)


def noise():
    """Of each layer of `rainbow`, in the online pass, the online pass at the next state, and the target's."""
    normal = np.random.default_rng(2).standard_normal((3, 3136 + 1024 + 512 + 5 * 51), np.float32)
    for row in torch.from_numpy(np.copysign(np.sqrt(np.abs(normal)), normal)):
        dense_in, dense_out, shared_in, value, advantage = row.split([3136, 1024, 512, 51, 4 * 51])
        # The dense layer's inputs were in channels-last order.
        yield {
            "network.dense": torch.cat([dense_in.view(49, 64).T.flatten(), dense_out]),
            "head.output.value": torch.cat([shared_in, value]),
            "head.output.advantage": torch.cat([shared_in, advantage]),
        }


def fix_noise(agent):
    now, ahead, target = noise()
    for name in now:
        agent.online.get_submodule(name).draw_noise = itertools.cycle([ahead[name], now[name]]).__next__
        agent.target.get_submodule(name).draw_noise = target[name].clone


def assert_near(ours, theirs, tolerance, name=""):
    assert np.linalg.norm(np.ravel(ours) - np.ravel(theirs)) <= tolerance * np.linalg.norm(theirs), name


@pytest.mark.parametrize("preset", ["nature", "fast", "rainbow", "drqn"])
def test_q_values_and_updates(workdir, preset):
    run = stored.unpack(f"updates-0.2.1-{preset}")
    old, (loop, *_) = dict(np.load("updates.npz")), stored.restore(run)
    agent, screens = loop.agent, stacks(loop.settings.frame_stack)

    with without_noise(agent.online):
        q_values = [agent.q_values(torch.from_numpy(step), torch.tensor([False] * 2)) for step in screens]
    assert_near(q_values, old["q_values"], 2e-5)
    from_weights = dqn_tui.load_agent(run.latest_weights)
    assert_near([from_weights.q_values(step) for step in screens], old["q_values"], 2e-5)

    if preset == "rainbow":
        fix_noise(agent)
    before = stored.named_as_in_format_1(agent.online.state_dict())
    batches = agent.replay.sample(torch.from_numpy(old["draws"]).view(UPDATES, -1), torch.zeros(()))
    assert_near(batches.returns, old["returns"], 1e-6)
    errors = agent.update_each(*batches)
    assert_near(agent.loss_sum, old["loss_sum"], 5e-5)
    if loop.settings.prioritised_replay:
        assert_near(errors.abs(), old["errors"], 5e-5)
    for name, weight in stored.named_as_in_format_1(agent.online.state_dict()).items():
        moved = (weight - before[name]).flatten()
        assert_near(moved[:: len(moved) // SAMPLED + 1], old.pop(f"moved.{name}"), 3e-4, name)
    assert not [name for name in old if name.startswith("moved.")]
