"""The action-value function Q: a network, and a head on its features."""

import msgspec
import torch
from torch import Tensor, nn

from dqn_tui.atari.protocol import SCREEN_SIZE
from dqn_tui.config import importing
from dqn_tui.config.architecture import Architecture
from dqn_tui.config.catalogue import FIELDS
from dqn_tui.dqn.layers import add_noise
from dqn_tui.dqn.parts import Head, Network
from dqn_tui.dqn.shapes import check_shapes


class QNetwork(nn.Module):
    """It is made on the CPU, and rests in evaluation mode."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture, plugins = architecture, architecture.plugins
        self.network: Network = importing.part_class("network", architecture.network, plugins)(architecture)
        self.sequence_steps: int = getattr(self.network, "sequence_steps", 0)  # 0 unless it is recurrent
        self.no_state = nn.Buffer(torch.zeros(self.network.hidden_size), persistent=False)
        with torch.no_grad():
            features = self.eval().features(self.blank_stacks(2), self.initial_state(2))

        streams = msgspec.structs.replace(architecture, shared_stream=self.network.streams == 1)
        self.head: Head = importing.part_class("head", architecture.head, plugins)(streams, features.shape[1])
        with torch.no_grad():
            self.eval().outputs(features)  # gives lazy layers their sizes
        if self.network.normalised:  # random weights over large features would drown the first rewards
            for name, weight in self.head.named_parameters():
                if name.startswith("output."):
                    nn.init.zeros_(weight)
        if architecture.noisy:
            scale = float(architecture.part_settings.get("noise_scale", FIELDS["noise_scale"].default))
            add_noise(self.head if self.sequence_steps else self, scale)
        self.eval()

    @property
    def device(self) -> torch.device:
        return self.no_state.device

    def blank_stacks(self, games: int) -> Tensor:
        shape = (games, self.architecture.stack, SCREEN_SIZE, SCREEN_SIZE)
        return torch.zeros(shape, dtype=torch.uint8, device=self.device)

    def initial_state(self, games: int) -> Tensor:
        """What a recurrent network carries through each game, [games, hidden size]. Others carry nothing."""
        return self.no_state.repeat(games, 1)

    def features(self, stacks: Tensor, hidden_state: Tensor) -> Tensor:
        """One step of N games: [N, stack, 84, 84] to [N, features]. `hidden_state` moves on, in place."""
        if not self.sequence_steps:
            return self._of_stacks(stacks)
        features, next_state = self._of_sequences(stacks[:, None], hidden_state.clone())
        hidden_state.copy_(next_state.detach())
        return features

    def q_values(self, stacks: Tensor, hidden_state: Tensor) -> Tensor:
        """One step of N games: [N, stack, 84, 84] to [N, actions]. `hidden_state` moves on, in place."""
        return self.q_values_of(self.outputs(self.features(stacks, hidden_state)))

    def q_values_of(self, outputs: Tensor) -> Tensor:
        shape = (len(outputs), self.architecture.actions)
        q_values: Tensor = check_shapes(self.head.q_values, self.head.q_values(outputs), shape)[0]
        return q_values

    def forward(self, states: Tensor, rows: Tensor | None = None) -> Tensor:
        """The head's outputs for the states of a minibatch, [M, actions, size].

        A recurrent network reads B sequences of T steps from a zero state. Of their B × T steps, it gives
        all, or those numbered in `rows`.
        """
        if not self.sequence_steps:
            return self.outputs(self._of_stacks(states))
        features, _ = self._of_sequences(states, self.initial_state(len(states)))
        return self.outputs(features if rows is None else features[rows])

    def _of_stacks(self, stacks: Tensor) -> Tensor:
        features: Tensor = check_shapes(
            type(self.network).forward, self.network(stacks), (len(stacks), None)
        )[0]
        return features.float()

    def _of_sequences(self, sequences: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        result, shapes = self.network(sequences, state), ((*sequences.shape[:2], None), state.shape)
        features, next_state = check_shapes(type(self.network).forward, result, *shapes)
        return features.flatten(0, 1).float(), next_state

    def outputs(self, features: Tensor) -> Tensor:
        """The head's, [M, actions, size]."""
        shape = (len(features), self.architecture.actions, None)
        outputs: Tensor = check_shapes(self.head.forward, self.head(features), shape)[0]
        return outputs
