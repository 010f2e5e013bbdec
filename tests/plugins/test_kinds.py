"""Plug-ins of other kinds than the manual's, and the ways in which people write them."""

from pathlib import Path

import pytest
import torch

from dqn_tui.agents.player import Player
from dqn_tui.atari.protocol import Protocol
from dqn_tui.cli import options, parser
from dqn_tui.config import importing, plugins, presets
from dqn_tui.devices import transfer
from dqn_tui.dqn.agent import make_explorer
from dqn_tui.runs import launch
from dqn_tui.runs.states import HistoryPosition
from dqn_tui.text.errors import UserError
from dqn_tui.trainer import state
from tests import harness
from tests.plugins import examples, own

pytestmark = pytest.mark.usefixtures("workdir")


def test_dropout_acts_only_in_the_pass_that_is_learned_from():
    path = own.write("""
        class Dropping(Network):
            name = "dropping"
            scalars = ("kept", "step")

            def forward(self, stacks):
                mask = nn.functional.dropout(torch.ones(len(stacks), 4 * 84 * 84), 0.75, self.training)
                self.report("kept", mask > 0)
                return mask * self.pixels(stacks).flatten(1)

            def after_round(self, step):
                self.report("step", step)
    """)
    loop = own.trained(path)
    network = loop.agent.online.network
    assert network.scalar_counts.tolist() == [loop.update_count, 15]
    assert (network.scalar_sums / network.scalar_counts).tolist() == pytest.approx([0.25, 16], abs=0.01)
    assert loop.agent.average_q(loop.agent.held_out) == loop.agent.average_q(loop.agent.held_out)


RECURRENT = """
    class Gated(Network):
        name = "gated"
        sequence_steps = setting(3, "steps in a sample", 1, 50)
        hidden_size = setting(8)

        def __init__(self, architecture):
            super().__init__(architecture)
            self.gru = nn.GRU(84 * 84, self.hidden_size, batch_first=True)

        def forward(self, stacks, hidden_state):
            outputs, last = self.gru(self.pixels(stacks).flatten(2), hidden_state[None])
            return outputs, last[0]
"""


def test_a_recurrent_network():
    with pytest.raises(UserError, match="add --frame-stack 1"):
        own.trained(own.write(RECURRENT))
    agent = own.trained(own.write(RECURRENT), frame_stack=1, hidden_size=16).agent
    assert agent.hidden_state.shape == (2, 16) and agent.hidden_state.any()
    assert not torch.equal(agent.online.network.gru.weight_hh_l0, agent.target.network.gru.weight_hh_l0)


def test_python_as_researchers_write_it():
    path = own.write("""
        import dataclasses
        from dqn_tui.dqn import parts

        @dataclasses.dataclass(frozen=True)
        class Shape:
            width: "int"

        class Base(parts.Network):
            activation: str = parts.setting("relu", "100% optional", choices=("relu", "tanh"))

            def __init__(self, architecture, shape):
                super().__init__(architecture)
                self.conv = nn.utils.parametrizations.spectral_norm(nn.Conv2d(self.stack, 2, 8, 8))
                self.dense, self.frozen = nn.LazyLinear(shape.width), nn.Linear(8, 8).requires_grad_(False)
                self.unused = nn.Linear(1, 1)

            def forward(self, stacks):
                x = self.conv(stacks / 255).view(len(stacks), -1)
                return self.frozen(getattr(torch, self.activation)(self.dense(x)))

        class Wide(Base):
            name = "wide"

            def __init__(self, architecture):
                super().__init__(architecture, Shape(8))

        class Lazy(Scalar):
            name = "lazy"

            def __init__(self, architecture, features):
                super().__init__(architecture, features)
                self.hidden = nn.LazyLinear(features)

            def forward(self, features):
                return self.output(self.hidden(features))

        if __name__ == "__main__":
            raise SystemExit
    """)
    agent = own.trained(path, activation="tanh").agent
    online, target = agent.online.network, agent.target.network
    assert online.activation == "tanh" and not torch.equal(online.dense.weight, target.dense.weight)
    assert torch.equal(online.frozen.weight, target.frozen.weight)
    stored = harness.store_agent(network="wide", plugins=agent.settings.plugins)
    mapped = harness.call("embed", stored, "--plugin", path, "--states", 100, "--output", "map.png")
    assert mapped.returncode == 0, mapped.stderr  # with fewer features than the map's usual components
    assert "100% optional" in harness.call("--plugin", path, "--help").stdout


def test_a_reward_that_learns_is_saved():
    path = own.write("""
        class Surprise(Reward):
            name = "surprise"

            def __init__(self, settings, actions, games):
                super().__init__(settings, actions, games)
                self.guess = nn.Linear(84 * 84, 1)

            def forward(self, transitions):
                errors = (self.guess(transitions.next_screens.flatten(1) / 255)[:, 0] - 1).square()
                (gradient,) = torch.autograd.grad(errors.mean(), self.guess.bias)
                with torch.no_grad():
                    self.guess.bias -= 0.1 * gradient
                return transitions.rewards + errors
    """)
    loop = own.trained(path)
    returns = harness.all_transitions(loop.agent.replay).returns
    assert returns[-1] < returns[0] / 10
    assert "reward.guess.bias" in state.take(loop, HistoryPosition())[1]()


def test_a_setting_that_a_subclass_fixes_keeps_that_value():
    path = own.write("""
        class Quick(EpsilonGreedy):
            name = "quick"
            epsilon_end = 0.25
            epsilon_decay_steps = 10
    """)
    assert own.trained(path).agent.explorer.epsilon(30) == 0.25
    with pytest.raises(UserError, match="--epsilon-end has no effect"):
        own.trained(path, epsilon_end=0.5)


def test_the_game_on_show_takes_an_explorer_with_a_buffer_for_each_game():
    path = own.write("""
        class Counting(EpsilonGreedy):
            name = "counting"

            def __init__(self, settings, actions, games):
                super().__init__(settings, actions, games)
                self.each, self.rounds = nn.Buffer(torch.zeros(games)), nn.Buffer(torch.zeros(()))

            def after_round(self, step):
                self.rounds += 1
    """)
    agent, player = own.trained(path).agent, Player("Breakout", Protocol(), 4)
    player.use(agent.online, False, explorer := make_explorer(agent.settings, 4, games=1))
    player.load(*(transfer.copy_out(part.state_dict())() for part in (agent.online, agent.explorer)))
    assert explorer.rounds == 15


def test_parts_that_share_a_setting_keep_their_own_default_and_limits():
    code = plugins.read([own.write('class Mine(Scalar):\n name = "mine"\n atoms = setting(300, "", 2, 900)')])
    for head, atoms in (("mine", 300), ("categorical", 51)):
        assert presets.build({"game": "Pong", "head": head}, code).part_settings["atoms"] == atoms
    with pytest.raises(UserError, match="--atoms must be a whole number from 2 to 255"):
        presets.build({"game": "Pong", "head": "categorical", "atoms": 400}, code)


@pytest.mark.parametrize("name", ["my head (2).py", "torch.py", "1-été.v2.PY", 'it\'s "mine".py'])
def test_an_odd_file_name_is_kept_by_the_run(name):
    Path(name).write_bytes(("\ufeff" + examples.SOURCES["quantile"].replace("\n", "\r\n")).encode())
    given = parser.parse(["--game", "Pong", "--plugin", name, "--head", "quantile"])
    claim = launch.train(presets.build(options.given(given), given.plugins), Path("run"), given.plugins)
    claim.release()
    assert claim.run.settings() == claim.settings
    assert plugins.authorise("run", claim.settings.plugins, (), claim.run.plugins) == given.plugins
    importing.load(plugins.copies(claim.run.plugins, claim.settings.plugins))
    assert importing.part_class("head", "quantile", claim.settings.plugins).__name__ == "Quantile"
