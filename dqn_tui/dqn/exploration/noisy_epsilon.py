"""The exploration of Clark et al. 2025: noise in the weights, and an ε that falls exponentially."""

from dqn_tui.config import schedules
from dqn_tui.dqn.exploration.noisy import Noisy
from dqn_tui.dqn.parts import setting


class NoisyEpsilon(Noisy):
    """The decay is counted from step 0, so some of it has passed when the warm-up ends."""

    name = "noisy_epsilon"
    epsilon_start: float = setting(1.0, "exploration when the warm-up ends", 0, 1)
    epsilon_end: float = setting(0.1, "exploration after the decay", 0, 1)
    epsilon_time_constant_steps: int = setting(2_000_000, "steps in which epsilon falls by a factor of e", 1)
    epsilon_off_steps: int = setting(25_000_000, "the step from which epsilon is 0", 0)

    def epsilon(self, step: int) -> float:
        shape = (
            self.epsilon_start,
            self.epsilon_end,
            self.epsilon_time_constant_steps,
            self.epsilon_off_steps,
        )
        return schedules.exponential(step, self.settings.warmup_steps, *shape)
