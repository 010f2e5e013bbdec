"""Exploration by noise in the weights (Fortunato et al. 2018). `QNetwork` then has noisy linear layers."""

from dqn_tui.dqn.exploration.held import Held
from dqn_tui.dqn.parts import setting


class Noisy(Held):
    """The warm-up is random, and after it ε is 0."""

    name = "noisy"
    noise_scale: float = setting(0.5, "size of the weights' noise at the start", 0, 10)
    hold_max_steps: int = setting(1, "most steps that a random action is held for", 1, 10_000)
    epsilon_start = 0.0
    epsilon_end = 0.0
    epsilon_decay_steps = 0
