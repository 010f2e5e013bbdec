from pathlib import Path

import msgspec
import pytest

from dqn_tui.config import presets, reading
from dqn_tui.config.catalogue import FIELDS, SWITCHES
from dqn_tui.config.fields import COMMON
from dqn_tui.text.errors import UserError


def read_toml(path):
    return reading.read_table(reading.load_toml(path), path)


def test_the_defaults_are_the_papers():
    paper = {
        "steps": 50_000_000,
        "replay_capacity": 1_000_000,
        "warmup_steps": 50_000,
        "batch_size": 32,
        "update_period_steps": 4,
        "target_period_steps": 10_000,
        "discount": 0.99,
        "learning_rate": 0.00025,
        "rmsprop_decay": 0.95,
        "rmsprop_epsilon": 0.01 / 1024,
        "frame_skip": 4,
        "frame_stack": 4,
        "noop_max": 30,
        "sticky_actions": 0,
        "eval_period_steps": 250_000,
        "eval_episodes": 30,
        "eval_epsilon": 0.05,
        "eval_max_frames": 18_000,
    }
    assert paper.items() <= presets.build({"game": "Pong"}).values().items()


@pytest.mark.parametrize(
    ("step", "epsilon"), [(0, 1), (50_000, 1), (550_000, 0.55), (1_050_000, 0.1), (10**8, 0.1)]
)
def test_epsilon_follows_the_step(step, epsilon):
    assert presets.build({"game": "Pong"}).epsilon(step) == pytest.approx(epsilon)


@pytest.mark.parametrize(
    "typed", ["1M", "1m", "1000k", "1e6", "1_000_000", "1,000,000", " 1 M ", "0.001B", 1e6]
)
def test_counts_as_people_type_them(typed):
    assert FIELDS["steps"].read(typed, "--steps") == 1_000_000


@pytest.mark.parametrize(
    "typed", ["", "0", "-5", "1.5", "1,5", "lots", "1e99", "nan", "1.000.000", "1.000", True, [1]]
)
def test_a_count_that_is_not_one_is_refused(typed):
    with pytest.raises(UserError, match="--steps must be a whole number"):
        FIELDS["steps"].read(typed, "--steps")


def test_every_setting_survives_toml(tmp_path):
    chosen = presets.build({"game": "Pong", "sticky_actions": 0.25, "clip_rewards": False, "seed": 7})
    (tmp_path / "a.toml").write_bytes(msgspec.toml.encode(chosen.values()))
    values = read_toml(tmp_path / "a.toml")
    assert (
        values.keys()
        == FIELDS.keys() - {*SWITCHES, *presets.unused(chosen), "hold_max_steps"} | COMMON.keys()
    )
    assert presets.build(values) == chosen


def test_toml_as_people_save_it(tmp_path):
    (tmp_path / "a.toml").write_bytes(
        b'\xef\xbb\xbfwarmup-steps = "5k"\r\nSticky_Actions = true\r\ndiscount = 1\r\n'
    )
    assert read_toml(tmp_path / "a.toml") == {
        "warmup_steps": 5000,
        "sticky_actions": 0.25,
        "discount": 1,
    }


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"stpes = 5", "did you mean steps"),
        (b'discount = "high"', "discount in .* must be a number"),
        (b"discount = nan", "must be a number"),
        (b"full_actions = 3", "true or false"),
        (b"game = 3", "must be text"),
        (b"steps = 50M", "not valid TOML"),
        (b'plugin = "mine.py"', "cannot ask for code"),
        (b"[train]\nsteps = 5", "top level"),
        (b"eval-episodes = 1\neval_episodes = 2", "twice"),
        ("steps = 5".encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_toml_names_the_cause(tmp_path, content, words):
    (tmp_path / "a.toml").write_bytes(content)
    with pytest.raises(UserError, match=words):
        read_toml(tmp_path / "a.toml")


def test_an_endless_file_is_refused():
    with pytest.raises(UserError, match="over 100,000 bytes"):
        read_toml(Path("/dev/zero"))
