"""The four kinds of part that an agent is made of. Built-in parts and plug-ins derive from them alike.

A part is found by its `name`. `docs/extending.md` has examples. In shapes, M counts the states of a batch,
and N the games that are played side by side.
"""

import copy
import inspect
from abc import ABCMeta
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from dqn_tui.config.architecture import Architecture
from dqn_tui.config.settings import Settings, Value
from dqn_tui.dqn.layers import Dueling, PerAction, Pixels, chosen
from dqn_tui.dqn.shapes import check_shapes, fault
from dqn_tui.text.errors import PLUGIN_MODULE_PREFIX, UserError, first_line, place_of

__all__ = ["Explorer", "Head", "Network", "Reward", "Transitions", "chosen", "setting"]

_METHODS = (
    "__init__",
    "forward",
    "q_values",
    "spreads",
    "target",
    "loss",
    "epsilon",
    "after_round",
)  # to override


class _Setting(NamedTuple):
    default: Value


def setting[T: Value](
    default: T,
    description: str = "",
    least: float | None = None,
    most: float | None = None,
    choices: Sequence[str] = (),
) -> T:
    """Declare a setting of a part, which becomes a flag, a TOML key, and an attribute of the part.

    The arguments must be literals, because they are read from the file without running it.
    """
    return cast("T", _Setting(default))


class _Checked(ABCMeta):
    """Looks a plug-in's part over once it is made, for what would later fail far from its cause."""

    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        part = super().__call__(*arguments, **keywords)
        if cls.__module__.startswith(PLUGIN_MODULE_PREFIX) and (flaw := _flaw(part)):
            raise UserError(f"{place_of(cls)}: {cls.__name__} {flaw}.")
        return part


class Part(nn.Module, metaclass=_Checked):
    name: ClassVar[str]
    scalars: ClassVar[Sequence[str]] = ()  # the names that `report` takes

    def __init__(self, values: Mapping[str, Value]) -> None:
        super().__init__()
        self._between_rounds = False
        for name, declared in inspect.getmembers(type(self), lambda member: isinstance(member, _Setting)):
            setattr(self, name, values.get(name, declared.default))
        self.scalar_sums = nn.Buffer(torch.zeros(len(self.scalars)), persistent=False)
        self.scalar_counts = nn.Buffer(torch.zeros(len(self.scalars)), persistent=False)

    def __init_subclass__(cls) -> None:
        """A mistake in the class is refused here, where the fault has the part's own line."""
        if "name" in vars(cls):
            _check_class(cls)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _METHODS and hasattr(type(self), name) and not callable(value):
            raise TypeError(f"{name} is a method of {type(self).__name__}, so this needs another name")
        super().__setattr__(name, value)

    def report(self, name: str, value: Tensor | float) -> None:
        """Add to a scalar, whose mean goes into the history. Passes in evaluation mode do not count."""
        if name not in self.scalars:
            raise ValueError(f"{name!r} is not among the `scalars` of {type(self).__name__}")
        if self.training or self._between_rounds:
            index = self.scalars.index(name)
            self.scalar_sums[index].add_(
                value.detach().float().mean() if isinstance(value, Tensor) else value
            )
            self.scalar_counts[index].add_(1)

    def after_round(self, step: int) -> None:
        """Called between rounds, and never compiled: the place for a schedule, or the reset of a layer."""

    def end_round(self, step: int) -> None:
        """`after_round`, whose reports count although a Q-network rests in evaluation mode."""
        if type(self).after_round is not Part.after_round:
            self._between_rounds = True
            try:
                self.after_round(step)
            finally:
                self._between_rounds = False


class Network(Part):
    """Screens to features.

    A recurrent network also declares the setting `sequence_steps`, and the `hidden_size` of its state. Its
    `forward` takes [B, T, stack, 84, 84] and a state [B, hidden_size], and gives [B, T, features] and the
    state after the last step.
    """

    hidden_size = 0
    streams = 1  # with 2, a dueling head gives the first half of the features to the value alone
    normalised = False  # such features are large, so the head's output layer then starts at zero

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture.part_settings)
        self.architecture, self.stack = architecture, architecture.stack
        self.pixels = Pixels(architecture.stack, architecture.centred_input)

    def forward(self, stacks: Tensor) -> Any:
        """[M, stack, 84, 84] uint8 to [M, features]. `self.pixels(stacks)` scales the bytes."""
        raise NotImplementedError


class Head(Part):
    """Features to Q-values, and the loss. It computes in float32, but for its `hidden_layers`."""

    def __init__(self, architecture: Architecture, features: int) -> None:
        super().__init__(architecture.part_settings)
        self.architecture, self.actions, self.features = architecture, architecture.actions, features

    def hidden_layers(self) -> Sequence[nn.Module]:
        """Those that compute in the network's precision, and so may give bfloat16."""
        return ()

    def output_layer(self, size: int) -> nn.Module:
        """A layer from [M, features] to [M, actions, size]. It is a dueling one under `--dueling`."""
        if not self.architecture.dueling:
            return PerAction(self.features, self.actions, size)
        return Dueling(self.features, self.actions, size, self.architecture.shared_stream)

    def forward(self, features: Tensor) -> Tensor:
        """[M, features] to the outputs, [M, actions, size]."""
        raise NotImplementedError

    def q_values(self, outputs: Tensor) -> Tensor:
        """The outputs to [M, actions]."""
        return outputs.mean(2)

    def spreads(self, outputs: Tensor) -> Tensor | None:
        """The standard deviation of each action's return, [M, actions], if the head learns distributions."""
        return None

    def target(
        self, returns: Tensor, discounts: Tensor, next_outputs: Tensor, next_actions: Tensor
    ) -> Tensor:
        """`y = r + γ · Q̂(s′, a′)` for each output, [M, size]. A discount is γⁿ, or 0 if terminal."""
        return returns[:, None] + discounts[:, None] * chosen(next_outputs, next_actions)

    def loss(self, outputs: Tensor, actions: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Each sample's loss [M], and the error [M] whose size is its priority."""
        raise NotImplementedError


class Explorer(Part):
    """Q-values to actions, in training. It runs on the host, on NumPy arrays."""

    def __init__(self, settings: Settings, actions: int, games: int) -> None:
        super().__init__(settings.part_settings)
        self.settings, self.actions, self.games = settings, actions, games

    def forward(
        self, q_values: NDArray[np.float32], step: int, new_games: NDArray[np.bool_], rng: np.random.Generator
    ) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """[N, actions] to the actions [N], and which of them were random [N]."""
        raise NotImplementedError

    def epsilon(self, step: int) -> float | None:
        """The chance of a random action, for the history, if this explorer has one."""
        return None

    def choose(
        self, q_values: NDArray[np.float32], step: int, new_games: NDArray[np.bool_], rng: np.random.Generator
    ) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """`forward`, checked: the emulator does not survive an action that it does not have."""
        games = new_games.shape
        result = check_shapes(self.forward, self.forward(q_values, step, new_games, rng), games, games)
        actions, random = map(np.asarray, result)
        if actions.dtype.kind not in "iu" or actions.min() < 0 or actions.max() >= self.actions:
            raise fault(self.forward, f"must give whole numbers from 0 to {self.actions - 1} as actions")
        return actions.astype(np.int64), random


class Transitions(NamedTuple):
    """One step of each of N games."""

    screens: Tensor  # [N, 84, 84] uint8, before the action
    actions: Tensor  # [N] int64
    rewards: Tensor  # [N] float32: the game's own
    terminals: Tensor  # [N] bool
    next_screens: Tensor  # [N, 84, 84] uint8
    new_games: Tensor  # [N] bool: where `next_screens` begins a game, and so there was no transition


class Reward(Part):
    """The reward to learn from. It is worked out once, as a transition is stored."""

    # If it adds something to the game's reward, a word for that. The dashboard then plays a copy of the part,
    # in evaluation mode, on the game on show.
    bonus_name: ClassVar[str] = ""

    def __init__(self, settings: Settings, actions: int, games: int) -> None:
        super().__init__(settings.part_settings)
        self.settings, self.actions, self.games = settings, actions, games

    def forward(self, transitions: Transitions) -> Tensor:
        """Gives [N]."""
        raise NotImplementedError


def _flaw(part: Part) -> str:
    if not hasattr(part, "scalar_sums"):
        return "must call super().__init__ in its own"
    if not all(isinstance(value, Tensor) for value in part.state_dict().values()):
        return "has state that is not a tensor, which cannot be saved; keep it in buffers"
    try:
        copy.deepcopy(part)
    except (TypeError, RuntimeError) as error:
        return f"cannot be copied ({first_line(error)[:100]}); keep that outside the part"
    return ""


def _check_class(cls: type[Part]) -> None:
    kind = next(base for base in cls.__mro__ if base.__module__ == __name__)
    if isinstance(cls.scalars, str) or not isinstance(cls.scalars, Sequence):
        raise TypeError(f'{cls.__name__}.scalars must be a tuple of names, such as ("entropy",)')
    if hasattr(cls, "sequence_steps") and not isinstance(cls.sequence_steps, _Setting):
        raise TypeError(f"{cls.__name__}.sequence_steps must be a setting, such as setting(10)")
    for name, member in inspect.getmembers(cls):
        hides = isinstance(member, _Setting) or (name in _METHODS and not callable(member))
        if hides and callable(getattr(kind, name, None)):
            raise TypeError(
                f"{name} is a method of {kind.__name__}, so {cls.__name__}.{name} needs another name"
            )
    for name in (name for name in _METHODS if hasattr(kind, name)):
        if name in ("forward", "loss") and getattr(cls, name) is getattr(kind, name):
            raise TypeError(f"{cls.__name__} has no {name} method")
        wanted = [*inspect.signature(getattr(kind, name)).parameters]
        if name == "forward" and hasattr(cls, "sequence_steps"):
            wanted.append("hidden_state")
        try:
            inspect.signature(getattr(cls, name)).bind(*wanted)
        except TypeError:
            raise TypeError(f"{cls.__name__}.{name} must take ({', '.join(wanted)})") from None
