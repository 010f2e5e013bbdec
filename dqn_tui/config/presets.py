"""The named agents, and which settings go together."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from dqn_tui.config import catalogue, plugins
from dqn_tui.config.catalogue import FIELDS, KINDS, SWITCHES, Catalogue
from dqn_tui.config.fields import COMMON, typed
from dqn_tui.config.plugins import Plugin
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
        "exploration": "held",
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
        "head": "categorical",
        "exploration": "noisy",
        "epsilon_end": 0.01,  # these two are for --no-noisy
        "epsilon_decay_steps": 250_000,
        "eval_epsilon": 0.001,
        "eval_max_frames": 108_000,
    },
    "drqn": {"network": "recurrent", "frame_stack": 1},
    "btr": {
        "envs": 64,
        "warmup_steps": 200_000,
        "replay_capacity": 2**20,
        "batch_size": 256,
        "update_period_steps": 64,
        "target_period_steps": 500 * 64,
        "discount": 0.997,
        "life_loss_terminal": False,
        "network": "impala",
        "head": "iqn",
        "exploration": "noisy_epsilon",
        "epsilon_end": 0.01,
        "dueling": True,
        "return_steps": 3,
        "prioritised_replay": True,
        "priority_exponent": 0.2,
        "importance_start": 0.2,
        "importance_end": 0.2,
        "optimiser": "adam",
        "learning_rate": 1e-4,
        "adam_epsilon": 0.005 / 256,
        "max_gradient_norm": 10.0,
        "munchausen": 0.9,
        "soft_target": True,
        "sticky_actions": 0.25,
        "eval_period_steps": 2_500_000,
        "eval_epsilon": 0.01,
        "eval_max_frames": 108_000,
    },
}
PRESETS["curious"] = PRESETS["fast"] | {
    "reward": "curiosity",
    "munchausen": 0.0,  # its bonus is negative, and far larger than novelty
    "sticky_actions": 0.25,
    "eval_epsilon": 0.001,
    "eval_max_frames": 108_000,
}

# Settings that have an effect only while another has a certain value.
_NEEDS: dict[tuple[str, object], tuple[str, ...]] = {
    ("optimiser", "rmsprop"): ("rmsprop_decay", "rmsprop_epsilon"),
    ("optimiser", "adam"): ("adam_epsilon",),
    ("target_network", True): ("target_period_steps",),
    ("dueling", True): ("shared_stream",),
    ("prioritised_replay", True): ("priority_exponent", "importance_start", "importance_end"),
}
_SET_BY_NO_REPLAY = ("batch_size", "replay_capacity")
_BUFFER_WITHOUT_REPLAY = 20_000  # transitions, from which the held-out states are drawn


def overlay(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`changes` over `values`, where a switch such as `noisy` and the part that it stands for are one."""
    merged = {**values, **changes}
    follows = "batch_size" in values and values.get("rmsprop_epsilon") == _rmsprop_epsilon(values)
    if follows and "rmsprop_epsilon" not in changes:  # as in a run's own file, given with another batch size
        del merged["rmsprop_epsilon"]
    for switch, (kind, on, off) in SWITCHES.items():
        if kind in changes and switch not in changes:
            merged.pop(switch, None)
        elif switch in changes and kind not in changes and (changes[switch] or _is_on(merged, switch)):
            merged[kind] = on if changes[switch] else off
    holds = changes.get("hold_max_steps", 1) > 1 and "exploration" not in changes
    if holds and merged.get("exploration") == "epsilon_greedy":
        merged["exploration"] = "held"
    return merged


def _is_on(values: Mapping[str, Any], switch: str) -> bool:
    kind, on, _ = SWITCHES[switch]
    return values.get(kind) in (on, f"{on}_epsilon")


def _rmsprop_epsilon(values: Mapping[str, Any]) -> float:
    """The paper adds 0.01 to the variance of a gradient that is summed over the batch. Ours is the mean."""
    usual: int = COMMON["batch_size"].default
    batch_size: int = values.get("batch_size", usual) if values.get("optimiser") != "adam" else usual
    return 0.01 / batch_size**2


def _usual(preset: str) -> dict[str, Any]:
    return {kind: COMMON[kind].default for kind in KINDS} | PRESETS[preset]


def unchecked(values: Mapping[str, Any], given: tuple[Plugin, ...] = ()) -> Settings:
    """Values that `Field.read` has passed, over those of their preset. Keeps the plug-ins that they use."""
    merged = overlay(_usual(values.get("preset", "nature")), values)
    if not merged.get("replay", True):
        period = merged.get("update_period_steps", COMMON["update_period_steps"].default)
        merged |= {"batch_size": period, "replay_capacity": _BUFFER_WITHOUT_REPLAY}
        merged |= {name: values[name] for name in _SET_BY_NO_REPLAY if name in values}
    merged.setdefault("rmsprop_epsilon", _rmsprop_epsilon(merged))
    merged["device"] = merged.get("device", "auto").lower()
    parts = catalogue.with_plugins(given).chosen(merged)
    return Settings(
        **{name: value for name, value in merged.items() if name in COMMON},
        part_settings={
            name: field.read(merged.get(name, field.default), field.flag)  # parts may differ in its limits
            for part in parts
            for name, field in part.fields.items()
        },
        plugins=plugins.hashes(plugin for plugin in given if any(plugin.name == part.file for part in parts)),
    )


def build(values: Mapping[str, Any], given: tuple[Plugin, ...] = ()) -> Settings:
    """As `unchecked`, but settings that do not go together are refused."""
    settings, known = unchecked(values, given), catalogue.with_plugins(given)
    for problem in (
        *_conflicts(settings),
        *_contradictions(values, settings),
        *_idle(values, settings, known),
    ):
        raise UserError(problem)
    return settings


def check_used(given: tuple[Plugin, ...], runs: Iterable[Settings]) -> None:
    """Refuse a plug-in that would do nothing in any of these runs."""
    idle = {plugin.name for plugin in given} - {name for settings in runs for name, _ in settings.plugins}
    for part in catalogue.with_plugins(given).all_parts():
        if part.file in idle:
            words = typed(part.kind, part.name)
            raise UserError(f"--plugin {part.file} has no effect without {words}; add that, or leave it out.")


def unused(settings: Settings, known: Catalogue = catalogue.BUILT_IN) -> set[str]:
    """The settings that this agent has no choice of, or no use for."""
    idle = {name for name in known.fields if name not in COMMON and name not in SWITCHES}
    idle -= settings.part_settings.keys()
    if settings.exploration == "epsilon_greedy":
        idle.discard("hold_max_steps")  # it would choose `held`
    for (switch, needed), names in _NEEDS.items():
        if getattr(settings, switch) != needed:
            idle.update(names)
    return idle if settings.replay else idle | set(_SET_BY_NO_REPLAY)


def changed(settings: Settings) -> dict[str, Any]:
    """What makes this experiment other than its preset."""
    usual = {name: field.default for name, field in FIELDS.items()} | PRESETS[settings.preset]
    usual["rmsprop_epsilon"] = _rmsprop_epsilon(settings.values())
    same = {"game", "preset", "seed", *INCIDENTAL, *unused(settings)}
    return {
        name: value
        for name, value in settings.values().items()
        if name not in same and value != usual.get(name)
    }


def experiment(settings: Settings) -> tuple[object, ...]:
    """Equal for runs that differ only in game, seed and hardware."""
    return (settings.preset, *changed(settings).items())


def differences(old: Settings, new: Settings) -> dict[str, str]:
    """For each setting that differs, words such as `--seed 0 (not 1)`."""
    before, after = old.values(), new.values()
    found = {
        name: f"--{name.replace('_', '-')} {value} (not {after[name]})"
        for name, value in before.items()
        if after.get(name, value) != value
    }
    if old.plugins != new.plugins:
        found["plugins"] = typed("plugins", old.plugins) or "no --plugin"
    return found


def _conflicts(s: Settings) -> Iterator[str]:
    recurrent = "sequence_steps" in s.part_settings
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
        if recurrent:
            yield f"{once}, so there are no sequences for a recurrent network; keep the replay."
        if s.batch_size != s.update_period_steps:
            yield f"{once}, so --batch-size must equal --update-period-steps ({s.update_period_steps:,})."
    if s.double_q and not s.target_network:
        yield "--double-q needs two networks, and --no-target-network leaves one; add --no-double-q."
    if s.double_q and s.soft_target:
        yield "--soft-target weighs every next action, so --double-q has none to pick; turn one of them off."
    if recurrent and s.frame_stack > 1:
        yield "A recurrent network remembers in place of stacking screens; add --frame-stack 1."
    limit, usual_limit = s.part_settings.get("value_limit"), FIELDS["value_limit"].default
    if limit == usual_limit and s.part_settings.get("clip_rewards") is False:
        yield (
            f"The categorical head only holds values within ±{usual_limit:g}, which suits clipped "
            "rewards; with --no-clip-rewards, give a --value-limit for this game's scores."
        )


def _contradictions(values: Mapping[str, Any], settings: Settings) -> Iterator[str]:
    chosen = settings.values()
    for switch, (kind, _, _) in SWITCHES.items():
        if switch in values and values[switch] != _is_on(chosen, switch):
            yield f"{typed(switch, values[switch])} contradicts {typed(kind, chosen[kind])}; leave one out."


def _idle(values: Mapping[str, Any], settings: Settings, known: Catalogue) -> Iterator[str]:
    """A value that is the preset's, or the default, was not chosen: a run's own file has those too."""
    for name, value in values.items():
        if name not in known.fields or value in (
            known.fields[name].default,
            PRESETS[settings.preset].get(name),
        ):
            continue
        needs = [
            typed(*need)
            for need, names in _NEEDS.items()
            if name in names and getattr(settings, need[0]) != need[1]
        ]
        if name not in settings.part_settings:
            needs += [typed(part.kind, part.name) for part in known.all_parts() if name in part.fields]
        if needs:
            flag = known.fields[name].flag
            yield f"{flag} has no effect without {' or '.join(needs)}; add that, or leave it out."
