"""Which cells a command line means."""

from pathlib import Path

import pytest

from dqn_tui.cli import parser, sweeps
from dqn_tui.config import footprint, presets
from dqn_tui.sweeps import cluster, grid
from tests.harness import assert_refused, call

pytestmark = pytest.mark.usefixtures("workdir")
GB = 10**9


def cells(arguments):
    return sweeps._cells(parser.parse(["sweep", *arguments.split()]))


def test_games_seeds_presets_and_values_multiply():
    found = cells(
        "--games pong,breakout Pong --seeds 0-1 7 --presets nature fast --vary learning-rate=1e-4,1e-3"
    )
    assert len(found) == len({cell.name for cell in found}) == 2 * 3 * 2 * 2
    assert [cell.settings.seed for cell in found] == [0] * 8 + [1] * 8 + [7] * 8
    wanted = presets.build({"game": "Pong", "preset": "fast", "seed": 7, "learning_rate": 1e-3})
    assert grid.Cell("Pong-fast-learning-rate-0.001-7", wanted) in found
    assert (len(cells("--games nature49")), len(cells("--games Atari57 nature49"))) == (49, 57)


def test_the_ablation_is_the_papers_grid_and_takes_settings_that_only_some_cells_use():
    found = [cell.settings for cell in cells("--ablation --target-period-steps 500 --replay-capacity 99k")]
    assert {s.game for s in found} == {"Breakout", "Enduro", "Riverraid", "Seaquest", "SpaceInvaders"}
    assert len(found) == 20 and {s.steps for s in found} == {10**7}
    assert {(s.replay, s.target_network, s.replay_capacity, s.target_period_steps) for s in found} == {
        (True, True, 99_000, 500),
        (True, False, 99_000, 10_000),
        (False, True, 20_000, 500),
        (False, False, 20_000, 10_000),
    }
    assert len(cells("--ablation --games Pong --vary target-period-steps=100,200")) == 6


def test_the_usual_name_follows_the_experiment_and_not_its_seeds_or_hardware():
    name = grid.usual_name(cells("--games nature49"))
    assert name.startswith("nature49-")
    assert grid.usual_name(cells("--games nature49 --seeds 1 2 --device cpu")) == name
    assert grid.usual_name(cells("--games nature49 --steps 1M")) != name


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ("--games nature49", "nature49-a9ed27"),
        ("--games Pong --presets fast --noisy", "Pong-d853a5"),
        ("--games Pong --presets fast --network linear --no-layer-norm", "Pong-580724"),
        ("--games Pong --presets fast --hold-max-steps 1", "Pong-e805dd"),
        ("--games Pong --vary hold-max-steps=1,10", "Pong-9545d1"),
        ("--games Pong --vary categorical=true,false atoms=11,21", "Pong-62d1f7"),
    ],
)
def test_a_command_names_the_folder_that_it_did_in_0_2_1(arguments, name):
    assert grid.usual_name(cells(arguments)) == name


def test_a_file_goes_to_every_cell_unless_it_would_make_the_presets_alike():
    Path("mine.toml").write_text('game = "Pong"\npreset = "fast"\ndiscount = 0.9\nseed = 5')
    found = [cell.settings for cell in cells("--config mine.toml --games Boxing --seeds 1")]
    assert [(s.game, s.preset, s.discount, s.seed) for s in found] == [("Boxing", "fast", 0.9, 1)]
    assert_refused(call("sweep", "--config", "mine.toml", "--presets", "rainbow"), "one preset")


def test_a_dry_run_lists_needs_and_makes_nothing():
    text = call("sweep", "--ablation", "--device", "cpu", "--dry-run").stdout
    assert (
        text.count(" 9.1 GB") == text.count(" 2.0 GB") == 10 and "20 cells" in text and "200M steps" in text
    )
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "Name the games"),
        ("absent", "no sweep at absent"),
        ("--games Pnog", "did you mean Pong"),
        ("--games Pong --seeds 4-1", "must rise"),
        ("--games Pong --seeds x", "--seeds must be"),
        ("--games atari57 --seeds 0-999", "limit is 10,000"),
        ("--games Pong --vary lerning-rate=1,2", "did you mean learning_rate"),
        ("--games Pong --vary discount", "commas"),
        ("--games Pong --vary steps=1,000,000", "commas"),
        ("--games Pong --vary discount=0.9,2", "from 0 to 1"),
        ("--games Pong --vary discount=0.9 --discount 0.5", "leave out its single value"),
        ("--games Pong --vary atoms=3,5", "no effect without --head categorical"),
        ("--games Pong --game Breakout", "leave out its single value"),
        ("--ablation --no-replay", "leave out its single value"),
        ("--games Pong --dir /etc", "not a sweep"),
        ("--games Pong --ray somewhere", "HOST:PORT"),
    ],
)
def test_a_mistake_gets_one_sentence_and_leaves_nothing(arguments, words):
    assert_refused(call("sweep", *arguments.split()), words)
    assert list(Path().iterdir()) == []


def test_ray_is_asked_for_cores_memory_and_a_share_of_a_gpu():
    settings = presets.build({"game": "Pong"})
    assert cluster.request(settings, 0)[1] == {"num_cpus": 1, "memory": footprint.memory(settings)[0]}
    placed, asked = cluster.request(settings, 80 * GB)
    assert (placed.device, placed.replay_memory, placed.threads) == ("cuda", "device", asked["num_cpus"])
    assert asked["num_gpus"] == 1 / 8 and asked["memory"] < 7 * GB
    placed, asked = cluster.request(settings, 8 * GB)
    assert placed.replay_memory == "host" and asked["memory"] > 12 * GB
