"""Average Q without a target network, on a fixed replay of 10,000 random steps of Breakout.

Ours runs beside a plain loop that has the same weights and minibatches, and DeepMind's form of RMSProp: a
gradient that is summed over the batch, and 0.01 under the root.
"""

import argparse
import copy

import torch
from torch import nn

from dqn_tui.config import presets
from dqn_tui.devices import hardware
from dqn_tui.dqn.loop import draw
from tests import harness

SETTINGS = {"game": "Breakout", "target_network": False, "warmup_steps": 10_000, "replay_capacity": 20_000}
MACHINE = {"device": "cpu", "precision": "float32", "compile": False, "threads": 1, "held_out_states": 64}


class Plain:
    def __init__(self, loop):
        self.replay, self.rng, self.rate = (
            loop.agent.replay,
            copy.deepcopy(loop.sampling_rng),
            loop.settings.learning_rate,
        )
        self.q = nn.Sequential(
            *(nn.Conv2d(4, 32, 8, 4), nn.ReLU(), nn.Conv2d(32, 64, 4, 2), nn.ReLU(), nn.Conv2d(64, 64, 3)),
            *(nn.ReLU(), nn.Flatten(), nn.Linear(3136, 512), nn.ReLU(), nn.Linear(512, 4)),
        ).to(memory_format=torch.channels_last)
        self.weights = list(self.q.parameters())
        for weight, ours in zip(self.weights, loop.agent.online.parameters(), strict=True):
            weight.data.copy_(ours)
        self.averages = [(torch.zeros_like(w), torch.zeros_like(w)) for w in self.weights]

    def learn(self):
        batches = self.replay.at(draw(self.rng, 4, 32))
        for batch in map(type(batches)._make, zip(*batches, strict=True)):
            with torch.no_grad():
                targets = batch.returns + batch.discounts * self.q(batch.next_states / 255).amax(1)
            predictions = self.q(batch.states / 255).gather(1, batch.actions[:, None])[:, 0]
            loss = nn.functional.huber_loss(predictions, targets, reduction="sum")
            gradients = torch.autograd.grad(loss, self.weights)
            for w, d, (g, n) in zip(self.weights, gradients, self.averages, strict=True):
                g.lerp_(d, 0.05)
                n.mul_(0.95).addcmul_(d, d, value=0.05)
                w.data.addcdiv_(d, (n.addcmul(g, g, value=-1) + 0.01).sqrt_(), value=-self.rate)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.no_target", description=__doc__)
    parser.add_argument("--rate", type=float, default=2.5e-4)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--updates", type=int, default=1600)
    options = parser.parse_args()
    hardware.tune_memory()
    hardware.tune_thread(1)
    chosen = {"learning_rate": options.rate, "seed": options.seed}
    loop = harness.started_loop(presets.build(SETTINGS | MACHINE | chosen))
    harness.train_until(loop, SETTINGS["warmup_steps"])
    plain, states = Plain(loop), loop.agent.held_out
    print("updates     ours    plain")
    while loop.update_count < options.updates:
        loop.learn()
        plain.learn()
        if loop.update_count % 100 == 4:
            theirs = plain.q(states / 255).amax(1).mean()
            print(f"{loop.update_count:7} {loop.agent.average_q(states):8.3g} {theirs:8.3g}", flush=True)


if __name__ == "__main__":
    main()
