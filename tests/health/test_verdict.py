"""Each check on a made-up history. `tests/benchmarks/verdicts.py` tries them on real runs."""

import functools
import shlex
from pathlib import Path

import numpy as np
import pytest

from dqn_tui.atari import published
from dqn_tui.cli import options, parser
from dqn_tui.config import presets
from dqn_tui.health.evidence import Evidence
from dqn_tui.health.verdict import diagnose
from dqn_tui.runs import metrics
from dqn_tui.runs.directory import Run

ROWS = 200


def history(settings, steps, score, q=1.0, scalars=None):
    """`score` and `q` are numbers, or functions of the step."""
    for number in range(1, ROWS + 1):
        step = number * steps // ROWS
        updates = max(0, step - settings.warmup_steps) // settings.update_period_steps
        points, value = (x(step) if callable(x) else x for x in (score, q))
        yield metrics.Episode(step, number, points * (1 + (number % 3 - 1) / 10), 500)
        measured = (0.01, 0.1, 0, value, 1, scalars or {}) if updates else (None, 1, 0, None, 1)
        yield metrics.Train(step, number, updates, *measured)


def judge(steps=200_000, score=1.7, q=1.0, scalars=None, later=(), **values):
    settings = presets.build({"game": "Breakout"} | values)
    evidence = Evidence(Run(Path("my run")), settings)
    evidence.add([*history(settings, steps, score, q, scalars), *later])
    verdict, findings = diagnose(evidence)
    assert len(str(verdict)) < 79
    return verdict, {finding.name: finding for finding in findings}


def settings_of(command):
    return presets.build(options.given(parser.parse(shlex.split(command)[1:])))


def gpu(load, cores):
    return {
        "machine/gpu_load": load,
        "machine/cpu_cores": cores,
        "round_ms/emulator": 3,
        "round_ms/acting": 1,
    }


def rise_and_fall(step):
    return float(np.interp(step, [0, 2e6, 3e6, 3.2e6], [2, 60, 60, 10]))


UNCLIPPED = {"clip_rewards": False, "score": 150, "game": "SpaceInvaders"}
LEARNED = {"steps": 3_000_000, "score": 30}
CASES = [
    ({"steps": 40_000}, "too_early", []),
    ({"steps": 500_000}, "too_early", []),
    ({"steps": 2_000_000, "game": "Solaris", "score": 1240}, "too_early", []),
    (LEARNED, "healthy", []),
    ({"later": [metrics.Eval(200_000, 0, 9, (8, 10) * 5)]}, "healthy", []),
    ({"game": "Pong", "score": -3, "max_game_frames": 400}, "too_early", []),
    ({"q": 9000}, "failing", ["q_runaway"]),
    ({"q": -9000}, "failing", ["q_runaway"]),
    ({"q": 99}, "too_early", []),
    ({"q": 300, "discount": 0.997}, "too_early", []),
    ({"q": 300, "discount": 1}, "too_early", []),
    (UNCLIPPED | {"q": 300}, "too_early", []),
    (UNCLIPPED | {"q": 9000, "scalars": {"diagnostics/largest_reward": 30}}, "failing", ["q_runaway"]),
    ({"q": lambda step: 9000 if step < 99_000 else 1}, "warning", ["q_runaway"]),
    (LEARNED | {"q": lambda step: 9000 if step < 99_000 else 1}, "healthy", []),
    ({"q": lambda step: 1 if step < 190_000 else None}, "failing", ["q_not_finite"]),
    (
        {"scalars": {"diagnostics/predicted_value": 14, "diagnostics/received_return": 0.3}},
        "warning",
        ["q_overestimated"],
    ),
    ({"scalars": {"diagnostics/predicted_value": 14, "diagnostics/received_return": 3}}, "too_early", []),
    ({"scalars": {"diagnostics/dormant_in_worst_layer": 0.9}}, "too_early", []),
    ({"scalars": {"diagnostics/dormant_in_worst_layer": 1}}, "failing", ["dead_units"]),
    ({"scalars": {"actions/FIRE": 1}}, "too_early", ["one_action"]),
    ({"scalars": {"actions/FIRE": 1}, "steps": 1_200_000}, "warning", ["one_action"]),
    ({"scalars": {"actions/FIRE": 0.9}, "steps": 1_200_000}, "too_early", []),
    ({"learning_rate": 0.025}, "warning", ["rate_too_high"]),
    (LEARNED | {"learning_rate": 0.025}, "healthy", []),
    ({"learning_rate": 1e-6}, "warning", ["rate_too_low"]),
    (LEARNED | {"learning_rate": 1e-9}, "failing", ["rate_too_low"]),
    ({"game": "MontezumaRevenge", "score": 0}, "warning", ["no_reward"]),
    ({"game": "MontezumaRevenge", "score": 0, "preset": "curious"}, "too_early", ["no_reward"]),
    ({"game": "Freeway", "score": 0}, "too_early", ["no_reward"]),
    ({"game": "Freeway", "score": 0, "steps": 3_000_000}, "warning", ["no_reward"]),
    ({"steps": 3_800_000, "score": rise_and_fall}, "warning", ["collapse"]),
    ({"steps": 3_800_000, "score": lambda step: max(35, rise_and_fall(step))}, "healthy", []),
    ({"steps": 4_000_000}, "warning", ["behind_published"]),
    ({"steps": 40_000_000, "score": 10}, "warning", ["behind_published"]),
    ({"steps": 6_000_000, "game": "Solaris", "score": 1240}, "too_early", ["no_progress"]),
    ({"steps": 6_000_000, "max_game_frames": 400}, "warning", ["no_progress"]),
    ({"scalars": gpu(0.12, cores=2)}, "warning", ["starved_gpu"]),
    ({"scalars": gpu(0.02, cores=16)}, "warning", ["starved_gpu"]),
    (LEARNED | {"scalars": gpu(0.12, cores=16)}, "healthy", ["starved_gpu"]),
    (LEARNED | {"scalars": gpu(0.33, cores=16)}, "healthy", []),
]


@pytest.mark.parametrize(("run", "level", "names"), CASES)
def test_each_history_gets_its_verdict_and_each_warning_a_command(run, level, names):
    verdict, findings = judge(**run)
    assert (verdict.level, list(findings)) == (level, names)
    assert all(finding.command.startswith("dqn-tui ") for finding in findings.values() if finding.serious)


def test_the_default_preset_says_how_long_chance_is_normal():
    assert str(judge(500_000)[0]) == "too early: play at chance is normal until about step 1M"


def test_the_cause_is_named_and_the_command_undoes_only_that():
    kept = {"seed": 3, "sticky_actions": 0.25, "replay": True, "preset": "drqn"}
    verdict, findings = judge(q=9000, target_network=False, rmsprop_epsilon=1e-10, **kept)
    assert verdict.reason == "Q-values ran away to 9k; the rewards allow 100"
    assert "no target network" in verdict.evidence and "epsilon is only 1e-10" in verdict.evidence
    assert settings_of(findings["q_runaway"].command) == presets.build({"game": "Breakout"} | kept)
    assert settings_of(judge(q=9000)[0].command).learning_rate == 0.000125


def test_a_cause_gives_the_reason_and_its_effect_the_level():
    verdict, _ = judge(learning_rate=0.025, scalars={"diagnostics/dormant_in_worst_layer": 1})
    assert str(verdict) == "failing: the learning rate is too high: 100 times the preset's"


def test_a_collapse_offers_a_fork_from_the_best_stretch():
    _, _, moment, *flags = shlex.split(judge(3_800_000, rise_and_fall)[0].command)
    assert moment.startswith("my run@2.") and flags == ["--learning-rate", "0.000125"]


@pytest.mark.parametrize("game", ["Pong", "Breakout", "Seaquest", "Skiing", "Tennis", "Gravitar"])
def test_a_run_that_follows_the_published_mean_gets_no_warning(game):
    curve = published.curve(published.DQN, game)
    score = functools.partial(np.interp, xp=curve.steps, fp=curve.mean)
    for steps in (1_000_000, 3_000_000, 10_000_000, 49_000_000):
        assert judge(steps, score, game=game)[0].level in ("too_early", "healthy")
