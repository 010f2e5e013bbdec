"""What a trainer and its viewers say to each other."""

import enum
from typing import Literal

import msgspec


class State(enum.StrEnum):
    STARTING = "STARTING"
    WARMING_UP = "WARMING UP"
    COMPILING = "COMPILING"
    TRAINING = "TRAINING"
    PAUSED = "PAUSED"
    EVALUATING = "EVALUATING"
    STOPPING = "STOPPING"
    STALLED = "STALLED"
    FINISHED = "FINISHED"
    STOPPED = "STOPPED"
    CRASHED = "CRASHED"

    @property
    def alive(self) -> bool:
        return self not in (State.FINISHED, State.STOPPED, State.CRASHED)

    @property
    def moving(self) -> bool:
        """Whether steps are being taken."""
        return self in (State.WARMING_UP, State.TRAINING)


class Level(enum.StrEnum):
    TOO_EARLY = "too_early"
    HEALTHY = "healthy"
    WARNING = "warning"
    FAILING = "failing"

    @property
    def words(self) -> str:
        return self.replace("_", " ")


class Verdict(msgspec.Struct, frozen=True, omit_defaults=True):
    """Whether a run is working: see health/."""

    level: Level
    reason: str  # plain words that fit a line of 80 columns beside the level
    evidence: str = ""  # of a warning or a failure
    command: str = ""  # to try

    def __str__(self) -> str:
        return f"{self.level.words}: {self.reason}"


class Notice(msgspec.Struct, frozen=True):
    time: float  # seconds since 1970, as are all moments here
    text: str


class Evaluation(msgspec.Struct, frozen=True):
    """The one on show: someone has asked to see it, or training is waiting for it."""

    episodes: int
    scores: tuple[float, ...]
    cut: int = 0  # games that reached the frame limit
    step: int = 0  # of its weights
    protocol: str = ""


class Status(msgspec.Struct, frozen=True, kw_only=True):
    """Also the content of `status.json`."""

    format_version: int
    state: State
    host: str = ""
    pid: int = 0
    started: float = 0  # tells one trainer of a run from the next
    heartbeat: float = 0  # when the training loop last went round
    step: int = 0
    seconds: float = 0  # of training
    steps_per_second: float = 0
    score: float | None = None  # the mean of the last training games: see recent_games.py
    replay_size: int = 0
    replay_bytes: int = 0  # when full
    replay_device: str = ""
    device: str = ""
    device_note: str = ""  # why `auto` fell to the CPU
    playback_speed: float = 1
    evaluation: Evaluation | None = None
    saved_step: int | None = None
    problem: str = ""  # why it crashed or stalled, or why it cannot save
    notices: tuple[Notice, ...] = ()
    verdict: Verdict | None = None  # None while it starts, and from releases before 0.3


class View(msgspec.Struct, frozen=True, kw_only=True):
    """One moment of the game on show, and the action chosen in it."""

    screens: bytes  # the last two frames, [2, height, 160, 3]
    network_input: bytes  # the newest screen of the stack, [84, 84]
    action_names: tuple[str, ...]
    q_values: tuple[float, ...]  # none when a person plays alone
    action: int
    random: bool
    score: float
    lives: int
    length: int
    ended: bool = False
    saliency: bytes = b""  # how much the chosen action's value depends on each pixel, [84, 84]
    spreads: tuple[float, ...] = ()  # the standard deviation of each action's return, if the head has it
    bonus: tuple[str, float] | None = None  # what the reward part calls its addition, and this step's
    rooms: tuple[int, ...] = ()  # of Montezuma's Revenge, that it has reached; the current one is last


Verb = Literal["pause", "unpause", "save", "checkpoint", "stop", "evaluate", "train", "advance", "speed"]


class Command(msgspec.Struct, frozen=True, tag=True):
    verb: Verb
    value: float = 0  # of `speed`


class Answer(msgspec.Struct, frozen=True):
    ok: bool
    text: str


class Look(msgspec.Struct, frozen=True, tag=True):
    """Asks for the next `Latest` after the one numbered `seen`."""

    seen: int
    pictures: bool  # the game on show only plays while someone asks for these


class Latest(msgspec.Struct, frozen=True):
    number: int
    status: Status
    view: View | None  # None when the asker has seen it
