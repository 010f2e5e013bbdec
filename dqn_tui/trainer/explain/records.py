"""What was recorded. B counts a minibatch's samples, and M its transitions, which is more for sequences."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dqn_tui.config.architecture import Architecture
from dqn_tui.config.settings import Settings

type Floats = NDArray[np.float32]
type Screens = NDArray[np.uint8]


class Provenance(NamedTuple):
    """Which agent this is, and how much of it was found."""

    settings: Settings
    architecture: Architecture
    sequence_steps: int  # 0 unless the network is recurrent
    step: int
    # Those of `target`, `optimiser`, `explorer` and `reward` that have a state, which was not there to read.
    made_up: frozenset[str]
    from_checkpoint: bool = False
    stored_transitions: int = 0  # in the run's replay
    read_transitions: int = 0  # the newest of those; with none, the replay is only what is played here
    assumed_settings: bool = False  # they are a preset's, and maybe not those that it was trained with
    knows_step: bool = True  # if not, `step` is the last of the preset's schedule

    @property
    def warming_up(self) -> bool:
        return self.step < max(1, self.settings.warmup_steps) and not self.assumed_settings


class Layer(NamedTuple):
    name: str
    activations: Floats  # [channels, height, width] or [units]
    weight_count: int


class Play(NamedTuple):
    """The transition that is followed, (φ, a, r, φ′), and how it came about."""

    action_names: tuple[str, ...]
    game_step: int  # of φ
    frames: Screens  # the console's last two before φ, [2, height, 160, 3]
    next_frames: Screens
    score: float  # of the game at φ
    stack: Screens  # φ, [stack, 84, 84]
    layers: tuple[Layer, ...]
    head_weight_count: int
    outputs_per_action: int
    dueling: bool
    q_values: Floats  # that were acted on, [actions]
    noiseless_q_values: Floats
    spreads: Floats | None
    epsilon: float | None
    action: int
    random: bool
    # Of each step that was played in this game. That of the transition is at `game_step`.
    rewards: Floats
    learning_rewards: Floats
    reward_scalars: dict[str, float]  # that the reward part reported for it
    life_lost: bool
    played_steps: int


class Minibatch(NamedTuple):
    """The transition that is followed is the first. Of a sequence, these are about its first step."""

    replay_size: int
    positions: NDArray[np.int64]  # in the replay, from the oldest, [B]
    screens: Screens  # the newest of each state, [B, 84, 84]
    next_screen: Screens  # of the first sample's next state
    steps_to_next: int  # of the first sample
    actions: NDArray[np.int64]  # [B], as are the rest
    returns: Floats
    discounts: Floats
    weights: Floats
    priorities: Floats | None  # of the whole replay, oldest first


class Target(NamedTuple):
    """How the first sample's target came about."""

    next_q_values: Floats  # by the target network, [actions]
    choosing_q_values: Floats  # that chose the next action: the online network's under double Q-learning
    next_value: float  # of that action, or the soft value of all
    bonus: float  # Munchausen's, with its weight
    outputs: Floats  # the target as the head's loss was given it, [size]
    support: Floats | None  # the returns that a categorical head's outputs are the probabilities of


class Update(NamedTuple):
    minibatch: Minibatch
    target: Target
    prediction: Floats  # the first sample's, in the form of `target.outputs`
    # Of each transition, [M]. A distribution is given by its mean.
    targets: Floats
    q_values: Floats  # of the action taken, in the pass that was learned from
    errors: Floats  # as the head gave them
    error_clip: float | None  # of a scalar head
    losses: Floats
    loss: float
    new_priority: float | None  # of the first sample
    gradient_norm: float  # before any clipping
    rate: float
    trial_minibatches: int  # from which a new optimiser took the gradients' usual size
    weight_changes: dict[str, float]  # by layer, the root mean square
    # Of the first few samples, without noise and at the same τ, [samples, actions].
    q_before: Floats
    q_after: Floats
