"""Stable-Baselines3's DQN at batch 32 every 4 steps, as a process that a benchmark gives turns to.

For each line of input, it learns for that many seconds and prints its steps per second.

`usual` is the RL Baselines3 Zoo's Atari entry. `fastest` is the quickest set-up found with the library's
own options: see docs/performance.md.
"""

import sys
import time

import ale_py
import gymnasium
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack

gymnasium.register_envs(ale_py)
VARIANTS = {
    "usual": {},
    "fastest": {"envs": 64, "fused": True, "channels_last": True, "processes": False},
}


def warmed_up(game, device, envs=1, fused=False, channels_last=False, processes=False):
    kind, kind_options = (SubprocVecEnv, {"start_method": "fork"}) if processes else (DummyVecEnv, {})
    env = make_atari_env(f"{game}NoFrameskip-v4", envs, seed=0, vec_env_cls=kind, vec_env_kwargs=kind_options)
    model = DQN(
        "CnnPolicy",
        VecFrameStack(env, 4),
        buffer_size=100_000,
        learning_starts=1000,
        batch_size=32,
        train_freq=max(1, 4 // envs),
        gradient_steps=max(1, envs // 4),
        target_update_interval=1000,
        exploration_initial_eps=0.1,
        exploration_final_eps=0.1,
        policy_kwargs={"optimizer_kwargs": {"fused": True}} if fused else None,
        seed=0,
        device=device,
    )
    if channels_last:
        model.policy.to(memory_format=torch.channels_last)
    model.learn(1000 + 8 * envs)
    return model


def speed(model, seconds):
    first, start = model.num_timesteps, time.perf_counter()
    model.learn(10**9, lambda *_: time.perf_counter() - start < seconds, reset_num_timesteps=False)
    return (model.num_timesteps - first) / (time.perf_counter() - start)


if __name__ == "__main__":
    variant, game, device = sys.argv[1:]
    model = warmed_up(game, device, **VARIANTS[variant])
    print("ready", flush=True)
    for line in sys.stdin:
        print(speed(model, float(line)), flush=True)
