"""The named agents, and which settings go together."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from dqn_tui.config.fields import FIELDS
from dqn_tui.config.settings import INCIDENTAL, Settings
from dqn_tui.text.errors import UserError

# How each differs from the defaults, which are `nature`.
PRESETS: dict[str, dict[str, Any]] = {
    "nature": {},
    "fast": {
        "envs": 32,
        "warmup_steps": 5_000,
        "batch_size": 64,
        "update_period_steps": 32,
        "target_period_steps": 1_000,
        "epsilon_end": 0.01,
        "epsilon_decay_steps": 30_000,
        "hold_max_steps": 200,
        "optimiser": "adam",
        "learning_rate": 4e-4,
        "rate_halving_steps": 500_000,
        "adam_epsilon": 1e-5,
        "return_steps": 5,
        "prioritised_replay": True,
        "munchausen": 0.9,
        "dueling": True,
        "shared_stream": True,
        "layer_norm": True,
        "centred_input": True,
    },
    "rainbow": {
        "warmup_steps": 20_000,
        "target_period_steps": 8_000,
        "optimiser": "adam",
        "learning_rate": 6.25e-5,
        "max_gradient_norm": 10.0,
        "double_q": True,
        "dueling": True,
        "return_steps": 3,
        "prioritised_replay": True,
        "categorical": True,
        "noisy": True,
    },
    "drqn": {"network": "recurrent", "frame_stack": 1},
}

# Settings that have an effect only while another has a certain value.
_NEEDS: dict[tuple[str, object], tuple[str, ...]] = {
    ("optimiser", "rmsprop"): ("rmsprop_decay", "rmsprop_epsilon"),
    ("optimiser", "adam"): ("adam_epsilon",),
    ("target_network", True): ("target_period_steps",),
    ("dueling", True): ("shared_stream",),
    ("prioritised_replay", True): ("priority_exponent", "importance_start"),
    ("categorical", True): ("atoms", "value_limit"),
    ("categorical", False): ("td_error_clip",),
    ("noisy", True): ("noise_scale",),
    ("noisy", False): ("epsilon_start", "epsilon_end", "epsilon_decay_steps"),
    ("network", "recurrent"): ("sequence_steps",),
}
_SET_BY_NO_REPLAY = ("batch_size", "replay_capacity")
_BUFFER_WITHOUT_REPLAY = 20_000  # transitions, from which the held-out states are drawn


def unchecked(values: Mapping[str, Any]) -> Settings:
    """Values that `Field.read` has passed, over those of their preset."""
    settings = Settings(**PRESETS[values.get("preset", "nature")] | dict(values))
    if not settings.replay:
        implied = {"batch_size": settings.update_period_steps, "replay_capacity": _BUFFER_WITHOUT_REPLAY}
        settings = msgspec.structs.replace(settings, **implied | dict(values))
    return msgspec.structs.replace(settings, device=settings.device.lower())


def build(values: Mapping[str, Any]) -> Settings:
    """As `unchecked`, but settings that do not go together are refused."""
    settings = unchecked(values)
    for problem in (*_conflicts(settings), *_idle(settings)):
        raise UserError(problem)
    return settings


def unused(settings: Settings) -> set[str]:
    """The settings that this agent has no choice of, or no use for."""
    idle = [names for (switch, needed), names in _NEEDS.items() if getattr(settings, switch) != needed]
    return {name for names in idle for name in names} | set(_SET_BY_NO_REPLAY if not settings.replay else ())


def changed(settings: Settings) -> dict[str, Any]:
    """What makes this experiment other than its preset."""
    usual = unchecked({"game": settings.game, "preset": settings.preset})
    same = {"seed", *INCIDENTAL, *unused(settings)}
    values = ((name, getattr(settings, name)) for name in FIELDS if name not in same)
    return {name: value for name, value in values if value != getattr(usual, name)}


def _conflicts(s: Settings) -> Iterator[str]:
    if not re.fullmatch(r"auto|cpu|cuda(:\d{1,2})?", s.device):
        yield f"--device must be auto, cpu, cuda or cuda:N, not {s.device!r}."
    least = max(s.envs, s.batch_size) if s.replay else 4 * (s.envs + s.batch_size)
    if s.replay_capacity < least:
        yield (
            f"--replay-capacity {s.replay_capacity:,} is too small for {s.envs} games and "
            f"batches of {s.batch_size}; make it at least {least:,}."
        )
    if not s.replay:
        once = "--no-replay learns from each step once, as soon as it is played"
        if s.prioritised_replay:
            yield f"{once}, so there is nothing to prioritise; add --no-prioritised-replay."
        if s.return_steps > 1:
            yield f"{once}, so later rewards are not yet known; add --return-steps 1."
        if s.network == "recurrent":
            yield f"{once}, so there are no sequences for a recurrent network; keep the replay."
        if s.batch_size != s.update_period_steps:
            yield f"{once}, so --batch-size must equal --update-period-steps ({s.update_period_steps:,})."
    if s.double_q and not s.target_network:
        yield "--double-q needs two networks, and --no-target-network leaves one; add --no-double-q."
    if s.network == "recurrent" and s.frame_stack > 1:
        yield "A recurrent network remembers in place of stacking screens; add --frame-stack 1."
    if s.network == "linear" and s.layer_norm:
        yield "A linear network has no hidden layer to normalise; add --no-layer-norm."
    if s.categorical and not s.clip_rewards and s.value_limit == FIELDS["value_limit"].default:
        yield (
            f"The categorical head only holds values within ±{s.value_limit:g}, which suits clipped "
            "rewards; with --no-clip-rewards, give a --value-limit for this game's scores."
        )


def _idle(settings: Settings) -> Iterator[str]:
    usual = unchecked({"game": settings.game, "preset": settings.preset})
    for (switch, needed), names in _NEEDS.items():
        for name in names:
            chosen = getattr(settings, name) not in (getattr(usual, name), FIELDS[name].default)
            if chosen and getattr(settings, switch) != needed:
                words = FIELDS[switch].typed(needed)
                yield f"{FIELDS[name].flag} has no effect without {words}; add that, or leave it out."
