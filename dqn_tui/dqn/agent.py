"""All that learns: both Q-networks, the optimiser, the replay, the explorer and the reward."""

import copy

import torch
from torch import Tensor, nn

from dqn_tui.atari.protocol import SCREEN_SIZE
from dqn_tui.config import footprint, importing
from dqn_tui.config.settings import Settings
from dqn_tui.dqn.layers import without_noise
from dqn_tui.dqn.optimiser import Adam, RMSProp
from dqn_tui.dqn.parts import Explorer, Part, Reward, Transitions
from dqn_tui.dqn.q_network import QNetwork
from dqn_tui.dqn.replay import Batch, Replay
from dqn_tui.dqn.shapes import check_shapes
from dqn_tui.dqn.update import target_pass, update


def make_explorer(settings: Settings, actions: int, games: int) -> Explorer:
    part = importing.part_class("exploration", settings.exploration, settings.plugins)
    explorer: Explorer = part(settings, actions, games)
    return explorer


def make_reward(settings: Settings, actions: int, games: int) -> Reward:
    reward: Reward = importing.part_class("reward", settings.reward, settings.plugins)(
        settings, actions, games
    )
    return reward


class Agent(nn.Module):
    """It computes on the device of `online`, and takes tensors from any.

    `q_values`, `store` and `learn` keep their shapes, never wait for the device, and change nothing but
    tensors. That is what lets `devices/` put a compiler and a CUDA graph around them.
    """

    def __init__(self, settings: Settings, online: QNetwork, replay_device: torch.device) -> None:
        super().__init__()
        self.settings, self.actions, self.device = settings, online.architecture.actions, online.device
        self.online, self.target = online, copy.deepcopy(online).requires_grad_(False)
        optimiser = Adam if settings.optimiser == "adam" else RMSProp
        self.optimiser = optimiser(dict(online.named_parameters()), settings).to(self.device)
        self.replay = Replay(settings, footprint.capacity(settings), replay_device, online.sequence_steps)
        self.explorer = make_explorer(settings, self.actions, settings.envs)
        self.reward = make_reward(settings, self.actions, settings.envs).to(replay_device)
        self.parts: tuple[Part, ...] = (online.network, online.head, self.explorer, self.reward)
        self.held_out: Tensor | None = None  # states to take average Q over, once the warm-up has ended

        screens = torch.zeros(
            settings.envs, SCREEN_SIZE, SCREEN_SIZE, dtype=torch.uint8, device=replay_device
        )
        self.last_screens = nn.Buffer(screens, persistent=False)
        self.hidden_state = nn.Buffer(online.initial_state(settings.envs), persistent=False)
        self.loss_sum = nn.Buffer(torch.zeros((), device=self.device), persistent=False)

    @torch.no_grad()
    def q_values(self, stacks: Tensor, new_games: Tensor) -> Tensor:
        """The state of each of the N games, [N, stack, 84, 84] uint8, to [N, actions]."""
        if self.online.sequence_steps:
            self.hidden_state.masked_fill_(new_games.to(self.device)[:, None], 0)
        return self.online.q_values(stacks.to(self.device), self.hidden_state)

    def store(self, *row: Tensor) -> Tensor:
        """Add the fields of a `Row` to the replay, and give the rewards [N] that will be learned from."""
        screens, actions, rewards, terminals, lengths = (field.to(self.replay.device) for field in row)
        transitions = Transitions(self.last_screens, actions, rewards, terminals, screens, lengths == 0)
        check_shapes(self.reward.forward, result := self.reward(transitions), rewards.shape)
        rewards = torch.as_tensor(result).detach().float()
        self.replay.add(screens[None], actions[None], rewards[None], terminals[None], lengths[None])
        self.last_screens.copy_(screens)
        return rewards

    def learn(self, draws: Tensor, progress: Tensor) -> None:
        """Sample a minibatch for each row of `draws`, and update on each. See `Replay.sample`."""
        batches = self.replay.sample(draws.to(self.replay.device), progress.to(self.replay.device))
        self.replay.prioritise(batches, self.update_each(*batches))

    def update_each(self, *batches: Tensor) -> Tensor:
        """The fields of U minibatches give their errors, [U, M]."""
        fields = (field.to(self.device).unbind() for field in batches)
        each = map(Batch._make, zip(*fields, strict=True))
        return torch.stack([self.update(batch, self.target_pass(batch)) for batch in each])

    def target_pass(self, batch: Batch) -> Tensor:
        return target_pass(self._target_in_use(), batch)

    def update(self, batch: Batch, next_outputs: Tensor) -> Tensor:
        target = self._target_in_use()
        loss, errors = update(self.online, target, self.optimiser, batch, next_outputs, self.settings)
        self.loss_sum.add_(loss)
        return errors

    def _target_in_use(self) -> QNetwork:
        return self.target if self.settings.target_network else self.online

    def end_warm_up(self, draws: Tensor) -> None:
        """Draw the held-out states, and centre the input on them if that is wanted."""
        states = self.replay.at(draws.to(self.replay.device)).states[0]
        self.held_out = (states[:, 0] if self.online.sequence_steps else states).to(self.device).contiguous()
        for q_network in (self.online, self.target):
            q_network.network.pixels.centre_on(self.held_out[:, -1])

    @torch.no_grad()
    def average_q(self, states: Tensor) -> Tensor:
        """The mean over `states` of the highest Q-value, without noise, and from a zero hidden state."""
        states = states[:, None] if self.online.sequence_steps else states
        with without_noise(self.online):
            q_values = [self.online.head.q_values(self.online(batch)) for batch in states.split(64)]
        return torch.cat(q_values).amax(1).mean()
