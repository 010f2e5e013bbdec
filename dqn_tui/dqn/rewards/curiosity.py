"""The reward of Never Give Up and Agent57 (Badia et al. 2020): the game's own, and a bonus for novelty."""

import msgspec
import torch
from torch import Tensor

from dqn_tui.atari.protocol import SCREEN_SIZE
from dqn_tui.config.settings import Settings
from dqn_tui.dqn.novelty import Episodic, Lifelong, RunningMoments
from dqn_tui.dqn.optimiser import Adam
from dqn_tui.dqn.parts import Transitions, setting
from dqn_tui.dqn.rewards.clipping import Clipping

_ADAM = {"learning_rate": 5e-4, "adam_epsilon": 1e-4, "rate_halving_steps": 0, "max_gradient_norm": 0.0}


class Curiosity(Clipping):
    """`r + β · episodic · clip(lifelong, 1, 5)`. Its networks learn from each round as it is played."""

    name = "curiosity"
    scalars = ("episodic", "lifelong", "action_loss")
    bonus_name = "novelty"
    novelty_weight: float = setting(0.002, "the β that weighs novelty against the game's reward", 0, 0.3)
    episodic_capacity: int = setting(30_000, "most screens of a game that novelty is judged by", 10, 30_000)

    def __init__(self, settings: Settings, actions: int, games: int) -> None:
        super().__init__(settings, actions, games)
        self.pixels = RunningMoments(10_000, SCREEN_SIZE, SCREEN_SIZE)
        self.episodic, self.lifelong = Episodic(actions, games, self.episodic_capacity), Lifelong()
        self.optimiser = Adam(self._learned(), msgspec.structs.replace(settings, **_ADAM))

    def _learned(self) -> dict[str, Tensor]:
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    def _whiten(self, screens: Tensor) -> Tensor:
        """Without this, the background would drown the sprites (Burda et al. 2019)."""
        return self.pixels.standardise(screens.float(), 1).clamp(-5, 5)[:, None]

    def forward(self, transitions: Transitions) -> Tensor:
        self.pixels.add(transitions.next_screens.float())
        screens, next_screens = self._whiten(transitions.screens), self._whiten(transitions.next_screens)
        with torch.set_grad_enabled(self.training):
            episodic, action_loss = self.episodic(
                screens, transitions.actions, next_screens, transitions.new_games
            )
            lifelong, distillation_loss = self.lifelong(next_screens)
            if self.training:
                weights = self._learned()
                self.optimiser.step(
                    weights, torch.autograd.grad(action_loss + distillation_loss, list(weights.values()))
                )
        lifelong = lifelong.clamp(1, 5)
        for name, value in zip(self.scalars, (episodic, lifelong, action_loss), strict=True):
            self.report(name, value)
        rewards: Tensor = super().forward(transitions) + self.novelty_weight * episodic * lifelong
        return rewards
