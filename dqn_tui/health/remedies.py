"""Which of a run's settings may be to blame, and the commands that try others."""

import shlex
from collections.abc import Iterable
from typing import Any

from dqn_tui.config import presets
from dqn_tui.config.fields import typed
from dqn_tui.config.settings import Settings
from dqn_tui.health.evidence import Evidence
from dqn_tui.text import units


def usual(settings: Settings) -> Settings:
    """The run's preset as it comes, for the same size of batch."""
    return presets.unchecked({name: getattr(settings, name) for name in ("game", "preset", "batch_size")})


def destabilising(settings: Settings) -> dict[str, str]:
    """The settings that are known to upset learning at this run's values, each with why."""
    preset, found = usual(settings), {}
    if not settings.target_network:
        found["target_network"] = "there is no target network, so the targets move with each update"
    if (times := settings.learning_rate / preset.learning_rate) >= 3:
        found["learning_rate"] = f"the learning rate is {units.brief(times)} times the preset's"
    name, optimiser = f"{settings.optimiser}_epsilon", "Adam" if settings.optimiser == "adam" else "RMSProp"
    if (epsilon := getattr(settings, name)) <= getattr(preset, name) / 100:
        found[name] = f"{optimiser}'s epsilon is only {epsilon:g}, so small gradients make large steps"
    if settings.target_network and settings.target_period_steps <= 25 * settings.update_period_steps:
        found["target_period_steps"] = f"the target is copied every {settings.target_period_steps:,} steps"
    if not settings.replay:
        found["replay"] = "there is no replay, so updates come from steps that are alike"
    return found


def blame(evidence: Evidence) -> tuple[str, str]:
    """For learning that is unstable: a sentence on the likely cause, and a new run without it."""
    if suspects := destabilising(evidence.settings):
        return f"Likely cause: {'; and '.join(suspects.values())}.", new_run(evidence, without=suspects)
    return "A lower learning rate is the usual cure.", new_run(evidence, learning_rate=lower_rate(evidence))


def lower_rate(evidence: Evidence) -> float:
    settings = evidence.settings
    return float(f"{min(settings.learning_rate / 2, usual(settings).learning_rate):.3g}")


def new_run(evidence: Evidence, without: Iterable[str] = (), **changes: Any) -> str:
    """The command that trains as this run did, but for these changes."""
    settings, dropped = evidence.settings, {*without, "plugins"}
    values: dict[str, Any] = {"game": settings.game}
    values |= {"preset": settings.preset} if settings.preset != "nature" else {}
    values |= {name: value for name, value in presets.changed(settings).items() if name not in dropped}
    values |= ({"seed": settings.seed} if settings.seed else {}) | changes
    words = [typed(name, shlex.quote(x) if isinstance(x, str) else x) for name, x in values.items()]
    words += [f"--plugin {units.shell_word(evidence.run.plugins / file)}" for file, _ in settings.plugins]
    return " ".join(["dqn-tui", *words])
