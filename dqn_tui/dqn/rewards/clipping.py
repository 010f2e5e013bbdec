"""The reward of Mnih et al. 2015: the game's own, clipped."""

from torch import Tensor

from dqn_tui.dqn.parts import Reward, Transitions, setting


class Clipping(Reward):
    name = "clipping"
    clip_rewards: bool = setting(True, "clip rewards to [-1, 1], for learning only")

    def forward(self, transitions: Transitions) -> Tensor:
        return transitions.rewards.clamp(-1, 1) if self.clip_rewards else transitions.rewards
