"""Files of Stable-Baselines3 and CleanRL."""

import argparse
import base64
import functools
import gzip
import io
import json
import os
import pickle
import tarfile
import zipfile
from pathlib import Path

import ale_py
import gymnasium
import numpy as np
import pytest
import safetensors.torch
import torch
from torch import nn

import dqn_tui
from dqn_tui.agents import containers, foreign, loading
from dqn_tui.agents.player import Player
from dqn_tui.atari.protocol import Protocol
from dqn_tui.text.errors import Damaged
from tests.harness import assert_refused, call, store_agent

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


@functools.cache
def state():
    return cleanrl_network().state_dict()


def saved(thing, **options):
    torch.save(thing, file := io.BytesIO(), **options)
    return file.getvalue()


def zipped(members, level=0):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=level) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_q_values_equal_those_of_real_sb3_whose_pickles_are_never_opened():
    from stable_baselines3 import DQN, PPO
    from stable_baselines3.common.env_util import make_atari_env
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.vec_env import VecFrameStack

    gymnasium.register_envs(ale_py)
    env = VecFrameStack(make_atari_env("BreakoutNoFrameskip-v4", seed=0), 4)
    model = DQN("CnnPolicy", env, buffer_size=100, learning_starts=52, batch_size=4, seed=0, device="cpu")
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
    model.policy.save("policy")
    for name, step in (("real.zip", 60), ("trapped.zip", 60), ("policy", 0)):
        agent = dqn_tui.load_agent(name, "Breakout")
        np.testing.assert_allclose(agent.q_values(observations), theirs, rtol=1e-5, atol=1e-6)
        assert (agent.step, agent.protocol) == (step, Protocol(fire_start=True))
    assert not Path("ran").exists() and np.ptp(theirs, axis=0).min() > 1e-5

    PPO("CnnPolicy", env, device="cpu", n_steps=64, policy_kwargs={"ortho_init": False}).save("ppo.zip")
    assert_refused(call("eval", "ppo.zip", "--game", "Breakout"), "a PPO agent")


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

    env = dqn_tui.load_agent("dqn.cleanrl_model", "breakout").make_env()
    env.reset(seed=0)
    assert any(env.step(0)[2] for _ in range(1000)), "in Gymnasium, the ball was never served"

    assert call("export", "dqn.cleanrl_model", "--game", "Breakout", "-o", "a.safetensors").returncode == 0
    text = call("eval", "a.safetensors", "--episodes", 1, "--epsilon", 0).stdout
    assert "FIRE pressed at each new life" in " ".join(text.split())


def renamed(pattern):
    return {pattern.format(name): tensor for name, tensor in state().items()}


def doubled():
    return {name: 2 * tensor for name, tensor in state().items()}


def tarred(name, content):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        (entry := tarfile.TarInfo(name)).size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    return file.getvalue()


def as_numpy():
    return {name: tensor.numpy() for name, tensor in state().items()}


def as_npz():
    np.savez(file := io.BytesIO(), **as_numpy())
    return file.getvalue()


def cast(dtype):
    return {name: tensor.to(dtype) for name, tensor in state().items()}


def checkpoint():
    extras = {
        "args": argparse.Namespace(folder=Path("x")),
        "best": np.float64(3),
        "rng": torch.get_rng_state(),
    }
    return {
        "target_net": doubled(),
        "model": state(),
        "optimizer": {"state": list(doubled().values())},
    } | extras


WHOLE = {
    "in a zip's folder": lambda: zipped({"run/dqn.pt": saved(state()), "__MACOSX/run/._dqn.pt": b"\0\5"}),
    "in a tar.gz": lambda: gzip.compress(tarred("run/dqn.pt", saved(state())), 0),
    "in a checkpoint": lambda: saved(checkpoint()),
    "with prefixes": lambda: saved(renamed("module._orig_mod.{}")),
    "in the first format": lambda: saved(checkpoint(), _use_new_zipfile_serialization=False),
    "in protocol 5": lambda: saved(state(), pickle_protocol=5),
    "as a module": lambda: saved(cleanrl_network().to(memory_format=torch.channels_last)),
    "as a plain pickle": lambda: pickle.dumps(state()),
    "as pickled arrays": lambda: pickle.dumps(as_numpy()),
    "as saved arrays": lambda: saved(as_numpy()),
    "as npz": as_npz,
    "as safetensors": lambda: safetensors.torch.save(state(), {"format": "pt"}),
    "float16": lambda: saved(cast(torch.float16)),
    "float64": lambda: saved(cast(torch.float64)),
    "bfloat16": lambda: safetensors.torch.save(cast(torch.bfloat16)),
}


@pytest.mark.parametrize("form", WHOLE)
def test_a_whole_dqn_is_read_however_it_was_saved(form, monkeypatch):
    monkeypatch.setattr("dqn_tui.atari.emulator.Emulator", lambda *_: argparse.Namespace(action_names="NFRL"))
    Path("dqn_lr0.0001").write_bytes(WHOLE[form]())
    ours = loading.read(loading.find("dqn_lr0.0001"), "Breakout").tensors
    for array, tensor in zip(ours.values(), cast(getattr(torch, form, torch.float32)).values(), strict=True):
        assert array.dtype == np.float32 and np.array_equal(array, tensor.float().numpy())


def test_an_agent_with_all_18_actions_plays_with_them():
    Path("full.pt").write_bytes(saved(cleanrl_network(18).state_dict()))
    agent = foreign.read(Path("full.pt"), "Breakout")
    assert agent.header.protocol == Protocol(full_actions=True, fire_start=True)
    view = Player.of_agent(agent).start([0], 0)
    assert len(view.q_values) == len(view.action_names) == 18


def test_our_own_file_is_known_under_any_name_and_when_damaged():
    whole = store_agent("ours.zip").read_bytes()
    assert loading.read(loading.find("ours.zip"), None).header.step == 1234
    misspelt = whole.replace(b"dqn_tui_format", b"dqn_tui_formaT")
    for content in (b"", whole[:5], whole[:50], whole[:-1], bytes(999), b"PK\3\4" + whole[4:], misspelt):
        (path := Path("best.safetensors")).write_bytes(content)
        assert not foreign.recognises(path)
        with pytest.raises(Damaged):
            loading.read(loading.Source(path), None)


def changed(**changes):
    return saved(state() | changes)


def flipped(content):
    return content[:3_000_000] + bytes([content[3_000_000] ^ 1]) + content[3_000_001:]


BOMB = 30_000_001
BAD = {
    "code": (lambda: changed(extra=Payload()), "could run code"),
    "code in SB3's place": (lambda: zipped({"policy.pth": saved(Payload())}), "could run code"),
    "a bare pickle": (lambda: pickle.dumps(Payload()), "could run code"),
    "cut short": (lambda: changed()[:1_000_000], "cut short"),
    "a flipped bit": (lambda: flipped(changed()), "cannot be used"),
    "empty": (lambda: b"", "is an empty file"),
    "cut short, in the first format": (
        lambda: saved(state(), _use_new_zipfile_serialization=False)[:-9],
        "cut short",
    ),
    "a pointer": (lambda: b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
    "a page": (lambda: b"\n<!DOCTYPE html>\n<html>", "HTML page"),
    "text": (lambda: b"Entry not found", "is text"),
    "two networks": (lambda: saved({"a": state(), "b": doubled()}), "several networks ('a', 'b')"),
    "two files": (lambda: zipped({"a.pt": saved([]), "b.pt": saved([])}), "('a.pt', 'b.pt')"),
    "dueling": (lambda: changed(**{"advantage.weight": torch.zeros(4, 512)}), "a dueling network"),
    "unscaled": (lambda: saved({"state_dict": state(), "data": {"normalize_images": False}}), "by 255"),
    "an optimiser": (lambda: saved(torch.optim.SGD(state().values()).state_dict()), "optimiser's state"),
    "another zip": (lambda: zipped({"notes.txt": "hello"}), "not a PyTorch model"),
    "C51": (lambda: saved({"model_weights": {}, "args": {}}), "another algorithm"),
    "a list": (lambda: saved([1]), "another algorithm"),
    "wider": (
        lambda: changed(**{"network.7.weight": torch.zeros(1).expand(10**6, 10**6)}),
        "another algorithm",
    ),
    "more actions": (lambda: saved(cleanrl_network(6).state_dict()), "has 6 actions and Breakout has 4"),
    "NaN": (lambda: changed(**{"network.9.bias": torch.full((4,), torch.nan)}), "not finite"),
    "a bomb": (lambda: gzip.compress(bytes(BOMB), 1), "limit of 30"),
    "a bomb inside": (
        lambda: zipped({"policy.pth": zipped({"data.pkl": "", "data/0": bytes(BOMB)}, 1)}),
        "limit of 30",
    ),
}


@pytest.mark.parametrize("kind", BAD)
def test_a_bad_file_gets_one_sentence_and_runs_nothing(kind, monkeypatch):
    monkeypatch.setattr(containers, "MAX_BYTES", BOMB - 1)
    make, words = BAD[kind]
    Path("model.zip").write_bytes(make())
    assert_refused(call("record", "model.zip", "--game", "Breakout", "-o", "game.gif"), "model.zip", words)
    assert list(Path().iterdir()) == [Path("model.zip")]


def test_the_game_must_be_named():
    Path("dqn.cleanrl_model").write_bytes(changed())
    assert_refused(call("watch", "dqn.cleanrl_model"), "--game")


def test_a_pickle_calls_nothing_that_it_names():
    class Quiet:
        def __reduce__(self):
            return io.FileIO, ("ran", "w")

    Path("model.pt").write_bytes(changed(extra=Quiet()))
    assert "network.0.weight" in containers.read(Path("model.pt")) and not Path("ran").exists()
