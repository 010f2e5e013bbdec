"""A score says which weights made it, under which protocol, and how many games were cut short."""

import json
from pathlib import Path

import msgspec
import numpy as np
import pytest

from dqn_tui.atari import scores
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config import presets
from dqn_tui.runs import final_evaluation, history_files, metrics, recent_games, standing, tensorfile, weights
from dqn_tui.runs.directory import Run
from dqn_tui.ui.curves import Curves
from tests import harness
from tests.harness import call

pytestmark = pytest.mark.usefixtures("workdir")
RUN = Run(Path("run"))


@pytest.mark.parametrize(
    ("evaluations", "best_step", "step", "words"),
    [
        ({500: 7}, 500, 900, "has not evaluated"),
        ({500: 7, 900: 3}, 500, 500, "scored 7 in training, against 3 for its latest, of step 900"),
        ({500: 7, 900: 7}, 500, 900, "latest"),
        ({500: 3, 900: 7}, 900, 900, "also its best"),
        ({500: 3, 950: 7}, 950, 950, "also its best"),
    ],
)
def test_a_run_stands_for_its_best_weights_only_if_its_latest_lost(evaluations, best_step, step, words):
    RUN.checkpoints.mkdir(parents=True)
    header, tensors = weights.read(harness.store_agent(network="linear"))
    tensorfile.write(RUN.latest_weights, msgspec.structs.replace(header, step=900), tensors)
    tensorfile.write(
        RUN.best_weights, msgspec.structs.replace(header, step=best_step, evaluation_mean=7), tensors
    )
    writer = history_files.Writer(RUN)
    for at, mean in evaluations.items():
        writer.add(metrics.Eval(at, 0, mean, (mean,)))
    writer.flush()
    choice = standing.choose(RUN)
    assert choice.step == weights.read(choice.path).header.step == step and words in choice.reason


def test_a_finished_run_evaluates_its_last_weights_and_eval_says_whose_score_it_gives():
    rules = {"eval_epsilon": 0.0, "eval_max_frames": 60}
    flags = harness.flags(network="linear", steps=150, eval_period_steps=100, **rules)
    assert "2 of 2 games cut short" in harness.cli(*flags, "--run-dir", "run").stdout
    rows = [(row["step"], row["cut"], row["protocol"]) for row in harness.rows(RUN, "eval")]
    assert rows == [(100, 2, "custom"), (RUN.status().step, 2, "custom")]

    text = " ".join(call("eval", "run", "--episodes", 2).stdout.split())
    for words in (
        f"(step {rows[1][0]})",
        "latest weights",
        "epsilon 0,",
        "2 of 2 games reached",
        "gives this",
    ):
        assert words in text
    assert "rests on more games" in call("eval", "run", "--episodes", 1).stdout
    other = json.loads(call("eval", "run", "--episodes", 1, "--protocol", "nature", "--json").stdout)
    assert (other["protocol"]["name"], other["protocol"]["epsilon"], other["cut"]) == ("nature", 0.05, 0)
    assert (other["step"], other["paper"]["dqn"]) == (rows[1][0], 401.2)
    kept = final_evaluation.read(RUN)
    assert (kept.weights_step, len(kept.scores), kept.cut) == (rows[1][0], 2, 2)


@pytest.mark.parametrize(
    ("name", "sticky", "frames", "human"),
    [("nature", 0, 18_000, 31.8), ("atari57", 0, 108_000, 30.5), ("sticky", 0.25, 108_000, 30.5)],
)
def test_each_protocol_has_its_own_rules_and_reference_scores(name, sticky, frames, human):
    command = ("eval", "--random", "--game", "Breakout", "--episodes", 1, "--protocol", name, "--json")
    found = json.loads(call(*command).stdout)
    assert [found["protocol"][key] for key in ("name", "sticky_actions", "max_frames")] == [
        name,
        sticky,
        frames,
    ]
    assert found["paper"]["human"] == human and (found["paper"]["dqn"] is None) == (name != "nature")
    assert scores.reference("Breakout", Protocol(max_frames=frames + 1)) is None


def test_each_preset_follows_its_own_paper():
    labels = {}
    for preset in presets.PRESETS:
        settings = presets.build({"game": "Pong", "preset": preset})
        labels[preset] = Protocol.of(settings, settings.eval_max_frames).label(settings.eval_epsilon)
    usual = dict.fromkeys(presets.PRESETS, "nature")
    assert labels == usual | {"rainbow": "atari57", "btr": "sticky with epsilon 0.01", "curious": "sticky"}
    plain = presets.build({"game": "Pong", "preset": "rainbow", "noisy": False})
    assert plain.epsilon(plain.warmup_steps + 250_000) == pytest.approx(0.01)


def test_the_epsilon_of_rmsprop_follows_the_batch_size_unless_it_was_chosen():
    def epsilon(values, **changes):
        return presets.build(presets.overlay({"game": "Pong"} | values, changes)).rmsprop_epsilon

    own_file = presets.build({"game": "Pong"}).values()
    assert epsilon({"replay": False}) == 0.01 / 4**2
    assert epsilon({"batch_size": 64}) == epsilon(own_file, batch_size=64) == 0.01 / 64**2
    assert epsilon(own_file | {"batch_size": 64}, steps=10) == 0.01 / 32**2  # a stored run


def test_the_headline_score_follows_the_agent_as_it_is_now():
    learning = [metrics.Episode(2000 * game, 0, -21 if game < 80 else 2, 2000) for game in range(1, 100)]
    curves = Curves().extended(learning[:85]).extended(learning[85:])
    assert curves.headline_scores == (2,) * 10 and curves.recent_mean.mean[-1] == 2
    assert recent_games.counts(np.arange(1, 10_001))[[0, 99, 1999, 9999]].tolist() == [1, 10, 40, 100]
