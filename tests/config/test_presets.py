import itertools

import msgspec
import pytest

from dqn_tui.config import presets, reading
from dqn_tui.config.catalogue import FIELDS
from dqn_tui.text.errors import UserError
from tests import harness


def built(**values):
    return presets.build({"game": "Pong", **values})


def test_rainbow_is_its_papers():
    paper = {
        **dict.fromkeys(["double_q", "dueling", "prioritised_replay"], True),
        "head": "categorical",
        "exploration": "noisy",
        "return_steps": 3,
        "atoms": 51,
        "value_limit": 10,
        "noise_scale": 0.5,
        "shared_stream": False,
        "priority_exponent": 0.5,
        "importance_start": 0.4,
        "max_gradient_norm": 10,
        "optimiser": "adam",
        "learning_rate": 6.25e-5,
        "adam_epsilon": 1.5e-4,
        "warmup_steps": 20_000,
        "target_period_steps": 8_000,
    }
    rainbow = built(preset="rainbow")
    assert paper.items() <= rainbow.values().items()
    assert [rainbow.epsilon(step) for step in (19_999, 20_000)] == [1, 0]


def test_what_is_given_overrides_the_preset():
    assert set(presets.PRESETS) == set(FIELDS["preset"].choices)
    chosen = built(preset="rainbow", noisy=False, return_steps=1)
    assert (chosen.exploration, chosen.return_steps, chosen.head) == ("epsilon_greedy", 1, "categorical")


@pytest.mark.parametrize("variant", harness.VARIANTS)
def test_a_runs_config_gives_its_settings_back(tmp_path, variant):
    chosen = harness.small(**harness.VARIANTS[variant])
    (tmp_path / "a.toml").write_bytes(msgspec.toml.encode(chosen.values()))
    assert presets.build(reading.read_table(reading.load_toml(tmp_path / "a.toml"), "a.toml")) == chosen


@pytest.mark.parametrize("target_network", [True, False])
def test_without_a_replay_a_batch_is_the_steps_since_the_last(target_network):
    assert built(replay=False, target_network=target_network).batch_size == 4


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"replay": False, "prioritised_replay": True}, "nothing to prioritise"),
        ({"replay": False, "return_steps": 3}, "later rewards"),
        ({"replay": False, "preset": "drqn"}, "no sequences"),
        ({"replay": False, "batch_size": 32}, "--batch-size must equal"),
        ({"replay": False, "replay_capacity": 20}, "at least 80"),
        ({"preset": "rainbow", "target_network": False}, "two networks"),
        ({"network": "recurrent"}, "--frame-stack 1"),
        ({"network": "linear", "layer_norm": True}, "without --network nature or --network recurrent;"),
        ({"categorical": True, "clip_rewards": False}, "--value-limit"),
        ({"atoms": 21}, "--atoms has no effect without --head categorical;"),
        ({"preset": "rainbow", "epsilon_end": 0.2}, "without --exploration epsilon_greedy or"),
        ({"noisy": True, "exploration": "held"}, "--noisy contradicts --exploration held"),
        ({"network": "mine"}, "also needs --plugin"),
        ({"adam_epsilon": 1e-8}, "without --optimiser adam;"),
    ],
)
def test_a_combination_that_makes_no_sense_is_refused_with_the_reason(values, words):
    with pytest.raises(UserError, match=words):
        built(**values)


def test_rainbows_parts_work_in_every_pair():
    parts = {"return_steps": 3} | dict.fromkeys(
        ["double_q", "dueling", "prioritised_replay", "categorical", "noisy"], True
    )
    emulator = harness.emulator_for(harness.small())
    for pair in itertools.combinations(parts.items(), 2):
        loop = harness.loop_for(
            presets.build(harness.SMALL | {"warmup_steps": 10, "network": "linear"} | dict(pair))
        )
        loop.start(emulator)
        before = (weight := next(loop.agent.online.parameters())).clone()
        harness.train_until(loop, 20)
        assert 0 < (weight - before).abs().max() < 1, pair
