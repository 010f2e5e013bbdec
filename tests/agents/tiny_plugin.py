"""A plug-in for tests: a small network that reports a scalar, and an explorer that has no epsilon."""

from torch import nn

from dqn_tui.dqn.parts import Explorer, Network, setting


class Tiny(Network):
    name = "tiny"
    scalars = ("dead_units",)
    units: int = setting(16, "size of the hidden layer", 1, 512)

    def __init__(self, architecture):
        super().__init__(architecture)
        self.dense = nn.Linear(self.stack * 21 * 21, self.units)

    def forward(self, stacks):
        features = self.dense(self.pixels(stacks)[:, :, ::4, ::4].flatten(1)).relu()
        self.report("dead_units", (features == 0).float())
        return features


class Softmax(Explorer):
    name = "softmax"

    def forward(self, q_values, step, new_games, rng):
        actions = (q_values + rng.gumbel(size=q_values.shape)).argmax(1)
        return actions, actions != q_values.argmax(1)
