"""The flags and files of 0.2.1, which had no parts, mean what they did."""

import tarfile
import tomllib
from pathlib import Path

import pytest

from dqn_tui.cli import options, parser
from dqn_tui.config import presets


def built(*arguments):
    return presets.build(options.given(parser.parse(["--game", "Pong", *arguments]))).values()


def config_of(fixture, folder):
    with tarfile.open(Path(__file__).parents[1] / f"fixtures/format-1-{fixture}.tar.xz") as archive:
        archive.extract("run/config.toml", folder, filter="data")
    return folder / "run/config.toml"


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--categorical --atoms 21 --value-limit 5", {"head": "categorical", "atoms": 21, "value_limit": 5}),
        ("--noisy --noise-scale 0.1", {"exploration": "noisy", "noise_scale": 0.1, "hold_max_steps": 1}),
        (
            "--hold-max-steps 7 --epsilon-end 0.2",
            {"exploration": "held", "hold_max_steps": 7, "epsilon_end": 0.2},
        ),
        ("--hold-max-steps 1", {"exploration": "epsilon_greedy"}),
        ("--preset rainbow --no-noisy --hold-max-steps 7", {"exploration": "held", "epsilon_end": 0.01}),
        ("--preset rainbow --no-categorical --td-error-clip 2", {"head": "scalar", "td_error_clip": 2}),
        ("--preset fast --noisy", {"exploration": "noisy", "hold_max_steps": 200}),
        ("--preset fast --no-noisy", {"exploration": "held", "hold_max_steps": 200}),
        ("--preset fast --network linear --no-layer-norm", {"network": "linear"}),
        ("--preset drqn --sequence-steps 4 --layer-norm", {"sequence_steps": 4, "layer_norm": True}),
    ],
)
def test_flags(flags, expected):
    assert expected.items() <= built(*flags.split()).items()


@pytest.mark.parametrize(
    ("fixture", "parts"), [("nature", ("scalar", "epsilon_greedy")), ("everything", ("categorical", "noisy"))]
)
def test_a_runs_config(tmp_path, fixture, parts):
    path = config_of(fixture, tmp_path)
    before, now = tomllib.loads(path.read_text()) | {"game": "Pong"}, built("--config", str(path))
    assert (now["head"], now["exploration"]) == parts
    assert {"epsilon_end", "atoms"} & now.keys() & before.keys()
    assert all(now[name] == before[name] for name in now.keys() & before.keys())


def test_a_flag_overrides_a_switch_in_such_a_file(tmp_path):
    path = str(config_of("nature", tmp_path))
    assert built("--config", path, "--noisy", "--epsilon-decay-steps", "1M")["exploration"] == "noisy"
    assert built("--config", path, "--head", "categorical")["head"] == "categorical"
