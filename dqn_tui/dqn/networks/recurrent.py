"""The network of Hausknecht and Stone 2015: an LSTM in place of the dense layer and of stacked screens."""

import torch
from torch import Tensor, nn

from dqn_tui.config.architecture import Architecture
from dqn_tui.dqn.networks.nature import CONVOLVED, UNITS, Convolutional
from dqn_tui.dqn.parts import setting


class Recurrent(Convolutional):
    """The LSTM is written out, as `torch.compile` does not take `nn.LSTM`. The gates are in its order."""

    name = "recurrent"
    sequence_steps: int = setting(10, "steps in each sample of a recurrent network", 1, 200)
    hidden_size = 2 * UNITS  # the output and the cell

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        self.input_gates = nn.Linear(CONVOLVED, 4 * UNITS)
        self.hidden_gates = nn.Linear(UNITS, 4 * UNITS, bias=False)
        for weight in self.input_gates.parameters():
            nn.init.uniform_(weight, -(UNITS**-0.5), UNITS**-0.5)  # as `nn.LSTM` starts
        self.norm = nn.LayerNorm(UNITS) if self.layer_norm else nn.Identity()

    def forward(self, stacks: Tensor, hidden_state: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        inputs = self.input_gates(self.convolve(stacks.flatten(0, 1))).unflatten(0, stacks.shape[:2])
        (hidden, cell), outputs = hidden_state.chunk(2, 1), []
        for step_input in inputs.unbind(1):
            write, keep, new, read = (step_input + self.hidden_gates(hidden)).float().chunk(4, 1)
            cell = keep.sigmoid() * cell + write.sigmoid() * new.tanh()
            hidden = read.sigmoid() * cell.tanh()
            outputs.append(hidden)
        return self.norm(torch.stack(outputs, 1)), torch.cat([hidden, cell], 1)
