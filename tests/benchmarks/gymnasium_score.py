"""An agent's score in Gymnasium's standard wrappers, to set beside that of `dqn-tui eval`.

python -m tests.benchmarks.gymnasium_score AGENT GAMES
"""

import statistics
import sys

import numpy as np
import torch

import dqn_tui

if __name__ == "__main__":
    torch.set_num_threads(1)
    agent = dqn_tui.load_agent(sys.argv[1], seed=0)
    envs = [agent.make_env() for _ in range(int(sys.argv[2]))]
    playing = {env: env.reset(seed=seed)[0] for seed, env in enumerate(envs)}
    scores = dict.fromkeys(envs, 0.0)
    while playing:
        actions = agent.act(np.stack(list(playing.values())), epsilon=0.05)
        for env, action in zip(list(playing), actions, strict=True):
            playing[env], reward, over, cut, _ = env.step(action)
            scores[env] += reward
            if over or cut:
                del playing[env]
    print(f"{statistics.mean(scores.values()):.1f} ± {statistics.stdev(scores.values()):.1f}")
