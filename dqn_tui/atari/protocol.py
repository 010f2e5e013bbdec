"""The rules that a game is played under. A score means nothing without them."""

from typing import NamedTuple

import msgspec

from dqn_tui.config.settings import Settings

FRAMES_PER_SECOND = 60
SCREEN_SIZE = 84  # of the network's input


class Named(NamedTuple):
    """A published way to evaluate: the rules of the games, and the agent's chance of a random action."""

    sticky_actions: float
    max_frames: int
    epsilon: float


NAMED = {
    "nature": Named(0.0, 18_000, 0.05),  # Mnih et al. 2015
    "atari57": Named(0.0, 108_000, 0.001),  # Hessel et al. 2018
    "sticky": Named(0.25, 108_000, 0.001),  # Machado et al. 2018, as Dopamine has it
}


class Protocol(msgspec.Struct, frozen=True, kw_only=True):
    """The defaults are the evaluation of Mnih et al. 2015."""

    full_actions: bool = False
    sticky_actions: float = 0.0
    noop_max: int = 30
    frame_skip: int = 4
    max_frames: int = 18_000
    fire_start: bool = False  # FIRE is pressed for the agent when a life begins, as SB3 and CleanRL do

    @classmethod
    def of(cls, settings: Settings, max_frames: int) -> Protocol:
        return cls(
            full_actions=settings.full_actions,
            sticky_actions=settings.sticky_actions,
            noop_max=settings.noop_max,
            frame_skip=settings.frame_skip,
            max_frames=max_frames,
        )

    def under(self, name: str) -> Protocol:
        """The same way of acting, in the games of a named protocol."""
        sticky_actions, max_frames, _ = NAMED[name]
        return msgspec.structs.replace(
            self, sticky_actions=sticky_actions, noop_max=Protocol().noop_max, max_frames=max_frames
        )

    @property
    def name(self) -> str | None:
        """The named protocol whose games these are. How the agent acts in them is its own affair."""
        return next((name for name in NAMED if self.under(name) == self), None)

    def label(self, epsilon: float) -> str:
        if not self.name:
            return "custom"
        return self.name if epsilon == NAMED[self.name].epsilon else f"{self.name} with epsilon {epsilon:g}"

    @property
    def steps_per_second(self) -> float:
        """At the console's speed."""
        return FRAMES_PER_SECOND / self.frame_skip

    def describe(self) -> str:
        sticky = f"sticky actions {self.sticky_actions:g}" if self.sticky_actions else "no sticky actions"
        return (
            f"{'all 18' if self.full_actions else 'minimal'} actions, {sticky}, up to {self.noop_max} "
            f"no-ops, {self.frame_skip} frames a step, at most {self.max_frames:,} frames a game"
        ) + (", FIRE pressed at each new life" if self.fire_start else "")


RANDOM_PLAY = Protocol(frame_skip=6)  # the paper's random player picks an action ten times a second
