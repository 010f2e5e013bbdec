"""The paper's network and update, written the obvious way in float32, to check the tuned ones against."""

import torch
from torch import nn

from dqn_tui.agent.network import to_blocks
from dqn_tui.agent.replay import Batch

NAMES = {"0": "conv1", "2": "conv2", "4": "conv3", "7": "dense", "9": "output"}


def our_name(name):
    return f"{NAMES[name[0]]}{name[1:]}"


def network(weights):
    plain = nn.Sequential(
        *(nn.Conv2d(weights["conv1.weight"].shape[1], 32, 8, 4), nn.ReLU()),
        *(nn.Conv2d(32, 64, 4, 2), nn.ReLU()),
        *(nn.Conv2d(64, 64, 3, 1), nn.ReLU(), nn.Flatten()),
        *(nn.Linear(3136, 512), nn.ReLU()),
        nn.Linear(512, len(weights["output.bias"])),
    )
    plain.load_state_dict(
        {name: weights[our_name(name)].reshape(p.shape) for name, p in plain.named_parameters()}
    )
    return plain


class Learner:
    def __init__(self, weights):
        self.online, self.target = network(weights), network(weights)
        self.g = [torch.zeros_like(p) for p in self.online.parameters()]
        self.n = [torch.zeros_like(p) for p in self.online.parameters()]

    def update(self, screens, actions, rewards, terminals):
        with torch.no_grad():
            y = rewards.clamp(-1, 1) + 0.99 * ~terminals * self.target(screens[:, 1:] / 255).max(1).values
        q = self.online(screens[:, :-1] / 255)[torch.arange(len(y)), actions]
        error = (q.detach() - y).clamp(-1, 1)
        gradients = torch.autograd.grad(q, list(self.online.parameters()), error / len(y))
        with torch.no_grad():
            for w, g, n, d in zip(self.online.parameters(), self.g, self.n, gradients, strict=True):
                g.copy_(0.95 * g + 0.05 * d)
                n.copy_(0.95 * n + 0.05 * d**2)
                w -= 0.00025 * d / torch.sqrt(n - g**2 + 0.01 / 32**2)


def random_transitions(count, seed):
    generator = torch.Generator().manual_seed(seed)
    return (
        torch.randint(256, (count, 5, 84, 84), dtype=torch.uint8, generator=generator),
        torch.randint(6, (count,), generator=generator),
        torch.randint(-2, 6, (count,), generator=generator).float(),
        torch.rand(count, generator=generator) < 0.3,
    )


def as_batch(screens, actions, rewards, terminals):
    ones = torch.ones_like(actions)
    steps = (actions, rewards.clamp(-1, 1), 0.99 * ~terminals, ones)
    return Batch(to_blocks(screens), *(field[:, None] for field in steps), ones, ones.float())
