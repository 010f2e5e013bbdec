"""Files of Stable-Baselines3 and CleanRL."""

import base64
import io
import json
import os
import pickle
import zipfile
from pathlib import Path

import ale_py
import gymnasium
import numpy as np
import pytest
import torch
from torch import nn

import dqn_tui
from dqn_tui.agents import foreign
from dqn_tui.agents.player import Player
from dqn_tui.atari.protocol import Protocol
from tests.harness import assert_refused, call

pytestmark = pytest.mark.usefixtures("workdir")


class Payload:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def cleanrl_network(actions=4):
    torch.manual_seed(0)
    network = nn.Module()
    network.network = nn.Sequential(
        *(
            nn.Conv2d(4, 32, 8, 4),
            nn.ReLU(),
            nn.Conv2d(32, 64, 4, 2),
            nn.ReLU(),
            nn.Conv2d(64, 64, 3),
            nn.ReLU(),
        ),
        *(nn.Flatten(), nn.Linear(3136, 512), nn.ReLU(), nn.Linear(512, actions)),
    )
    return network


def saved(thing):
    torch.save(thing, file := io.BytesIO())
    return file.getvalue()


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_q_values_equal_those_of_real_sb3_whose_pickles_are_never_opened():
    from stable_baselines3 import A2C, DQN
    from stable_baselines3.common.env_util import make_atari_env
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.vec_env import VecFrameStack

    gymnasium.register_envs(ale_py)
    env = VecFrameStack(make_atari_env("BreakoutNoFrameskip-v4", seed=0), 4)
    model = DQN("CnnPolicy", env, buffer_size=100, learning_starts=20, batch_size=4, seed=0, device="cpu")
    model.set_logger(Logger(None, []))
    model.learn(60).save("real.zip")
    env.reset()
    observations = np.concatenate([env.step([n % 4])[0] for n in range(20)])
    theirs = model.q_net(model.policy.obs_to_tensor(observations)[0]).detach().numpy()

    with zipfile.ZipFile("real.zip") as archive:
        members = {f"folder/{name}": archive.read(name) for name in archive.namelist()}
    data = json.loads(members["folder/data"])
    for value in data.values():
        if isinstance(value, dict) and ":serialized:" in value:
            value[":serialized:"] = base64.b64encode(pickle.dumps(Payload())).decode()
    members |= {"folder/data": json.dumps(data), "folder/policy.optimizer.pth": saved(Payload())}
    Path("trapped.zip").write_bytes(zipped(members))
    for name in ("real.zip", "trapped.zip"):
        agent = dqn_tui.load_agent(name, "Breakout")
        np.testing.assert_allclose(agent.q_values(observations), theirs, rtol=1e-5, atol=1e-6)
        assert (agent.step, agent.protocol) == (60, Protocol(fire_start=True))
    assert not Path("ran").exists() and np.ptp(theirs, axis=0).min() > 1e-5

    A2C("CnnPolicy", env, device="cpu").save("a2c.zip")
    assert_refused(call("eval", "a2c.zip", "--game", "Breakout"), "another algorithm")


def test_cleanrl_weights_give_cleanrls_values_and_get_fire_pressed_for_them():
    network = cleanrl_network()
    with torch.no_grad():
        network.network[9].bias[0] += 1  # so it only ever waits
    torch.save(network.state_dict(), "dqn.cleanrl_model")
    stacks = np.random.default_rng(0).integers(256, size=(3, 4, 84, 84), dtype=np.uint8)
    ours = dqn_tui.load_agent("dqn.cleanrl_model", "breakout").q_values(stacks)
    np.testing.assert_allclose(
        ours, network.network(torch.tensor(stacks) / 255).detach(), rtol=1e-5, atol=1e-6
    )

    player = Player.of_agent(foreign.read(Path("dqn.cleanrl_model"), "Breakout"))
    views = [player.start([0], 0)]
    while not views[-1].ended:
        views.append(player.step(0))
        assert len(views) < 1000, "the ball was never served"
    assert [view.action for view in views[:-1]].count(1) == 5

    assert call("export", "dqn.cleanrl_model", "--game", "Breakout", "-o", "a.safetensors").returncode == 0
    text = call("eval", "a.safetensors", "--episodes", 1, "--epsilon", 0).stdout
    assert "FIRE pressed at each new life" in " ".join(text.split())


def changed(**changes):
    return saved(cleanrl_network().state_dict() | changes)


def flipped(content):
    return content[:3_000_000] + bytes([content[3_000_000] ^ 1]) + content[3_000_001:]


BAD = {
    "code": (lambda: changed(extra=Payload()), "could run code"),
    "code in SB3's place": (lambda: zipped({"policy.pth": saved(Payload())}), "could run code"),
    "a bare pickle": (lambda: pickle.dumps(Payload()), "not a PyTorch model"),
    "cut short": (lambda: changed()[:1_000_000], "cut short"),
    "a flipped bit": (lambda: flipped(changed()), "cannot be used"),
    "empty": (lambda: b"", "cut short"),
    "another zip": (lambda: zipped({"notes.txt": "hello"}), "not a PyTorch model"),
    "C51": (lambda: saved({"model_weights": {}, "args": {}}), "another algorithm"),
    "a list": (lambda: saved([1]), "another algorithm"),
    "wider": (
        lambda: changed(**{"network.7.weight": torch.zeros(1).expand(10**6, 10**6)}),
        "another algorithm",
    ),
    "more actions": (lambda: saved(cleanrl_network(6).state_dict()), "has 6 actions and Breakout has 4"),
    "NaN": (lambda: changed(**{"network.9.bias": torch.full((4,), torch.nan)}), "not finite"),
    "a bomb": (lambda: zipped({"policy.pth": bytes(foreign.MAX_BYTES + 1)}), "limit of 100 MB"),
    "a bomb inside": (
        lambda: zipped({"policy.pth": zipped({"data.pkl": "", "data/0": bytes(foreign.MAX_BYTES + 1)})}),
        "limit of 100 MB",
    ),
}


@pytest.mark.parametrize("kind", BAD)
def test_a_bad_file_gets_one_sentence_and_runs_nothing(kind):
    make, words = BAD[kind]
    Path("model.zip").write_bytes(make())
    assert_refused(call("record", "model.zip", "--game", "Breakout", "-o", "game.gif"), "model.zip", words)
    assert list(Path().iterdir()) == [Path("model.zip")]


def test_the_game_must_be_named():
    Path("dqn.cleanrl_model").write_bytes(changed())
    assert_refused(call("watch", "dqn.cleanrl_model"), "--game")
