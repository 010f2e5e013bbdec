"""From a run's evidence to its findings, and from those to one line."""

from typing import NamedTuple

from dqn_tui.config.settings import Settings
from dqn_tui.health import learning, scoring, speed
from dqn_tui.health.evidence import Evidence
from dqn_tui.health.finding import Finding, overall
from dqn_tui.runs import metrics
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import Level, Status, Verdict
from dqn_tui.text import units

# Causes come before their effects, since the first serious finding gives the verdict its reason.
_CHECKS = (
    learning.not_finite,
    learning.runaway,
    learning.learning_rate,
    learning.dead_units,
    scoring.collapse,
    scoring.no_reward,
    learning.one_action,
    scoring.behind_published,
    scoring.no_progress,
    speed.starved_gpu,
)


class Diagnosis(NamedTuple):
    verdict: Verdict
    findings: list[Finding]  # notes last


def diagnose(evidence: Evidence) -> Diagnosis:
    findings = [finding for check in _CHECKS if (finding := check(evidence))]
    findings.sort(key=lambda finding: not finding.serious)
    return Diagnosis(overall(findings) or _without_fault(evidence), findings)


def _without_fault(evidence: Evidence) -> Verdict:
    if not evidence.updates:
        warmup = units.count(evidence.settings.warmup_steps)
        return Verdict(Level.TOO_EARLY, f"the warm-up plays at random, until step {warmup}")
    if evidence.games.above_chance():
        return Verdict(Level.HEALTHY, "it scores above random play, and no check finds a fault")
    if evidence.early:
        return Verdict(
            Level.TOO_EARLY, f"play at chance is normal until about step {_about(evidence.patience)}"
        )
    return Verdict(Level.TOO_EARLY, "not clearly above random play yet; some games take longer")


def _about(step: int) -> str:
    return units.count(float(f"{step:.2g}"))


def of_run(run: Run, settings: Settings, status: Status) -> Diagnosis:
    """From its files, whether it is live or not."""
    evidence = Evidence(run, settings)
    evidence.add(metrics.Reader(run).new_rows())
    evidence.diverged = "no longer finite" in status.problem
    return diagnose(evidence)
