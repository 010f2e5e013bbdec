import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import dqn_tui
from dqn_tui.cli import output, parser
from dqn_tui.config.catalogue import FIELDS
from dqn_tui.runs.directory import Run
from dqn_tui.trainer import bench
from tests import harness
from tests.harness import assert_refused, call, cli

pytestmark = pytest.mark.usefixtures("workdir")


def test_help_and_version():
    text = call("--help").stdout
    assert all(field.flag in text for field in FIELDS.values())
    assert all(command in text for command in parser.COMMANDS)
    assert cli("--version").stdout == f"dqn-tui {dqn_tui.__version__}\n"


def test_the_manual_has_every_command_and_setting():
    manual = (Path(__file__).parents[2] / "docs/commands.md").read_text()
    assert [field.flag for field in FIELDS.values() if f"| `{field.flag}` |" not in manual] == []
    assert [name for name in parser.COMMANDS if not re.search(rf"`dqn-tui \S*\b{name}\b", manual)] == []


def test_games():
    listed = {game["name"]: game for game in json.loads(call("games", "--json").stdout)}
    assert listed["SpaceInvaders"]["paper"] == {"random": 148, "human": 1652, "dqn": 1976}
    assert "Combat" not in listed
    assert "SpaceInvaders" in call("games").stdout


@pytest.mark.parametrize("command", ["--help", "games", "runs"])
def test_quick_commands_import_nothing_heavy(command):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "dqn_tui", command], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "dqn_tui.cli" in imported
    assert not imported & {"torch", "numpy", "textual", "ale_py"}


def test_the_dashboard_opens_without_torch():
    code = "import sys, dqn_tui.ui.session; print({'torch', 'ale_py'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_switches():
    options = parser.parse(["--sticky-actions", "--full-actions", "--no-clip-rewards", "--steps=2M"])
    assert (options.sticky_actions, options.full_actions, options.clip_rewards, options.steps) == (
        0.25,
        True,
        False,
        2 * 10**6,
    )
    assert not hasattr(options, "seed")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--seed 1", "Name a game"),
        ("--game Pnog", "did you mean Pong"),
        ("--game joust", "two players"),
        ("--game", "--game needs a value"),
        ("--game Pong --steps lots", "--steps must be a whole number"),
        ("--game Pong --discount 1.5", "from 0 to 1"),
        ("--game Pong --replay-capacity 8", "at least 32"),
        ("--game Pong --device tpu", "auto, cpu, cuda"),
        ("--game Pong --network mine", "also needs --plugin"),
        ("--game Pong --plugin absent.py", "Cannot read the plug-in absent.py"),
        ("--game Pong --plugin /etc/passwd", "A plug-in is a .py file"),
        ("--game Pong --plugin", "--plugin needs a value"),
        ("eval bundled --game Pong", "trained on SpaceInvaders"),
        ("--game Pong --warmup 5", "did you mean --warmup-steps"),
        ("--game Pong --config absent.toml", "Cannot read absent.toml"),
        ("--game Pong --run-dir /proc/nowhere/run", "Cannot write to"),
        ("--game Pong --run-dir /etc", "taken"),
        ("--game Pong --run-dir /etc/passwd", "taken"),
        ("--game Pong --preset rainbow --no-replay", "nothing to prioritise"),
        ("resmue", "did you mean resume"),
        ("pnog", "did you mean Pong"),
        ("--game Pong Breakout", "does not take 'Breakout'"),
        ("--headless attach", "The command comes first"),
        ("resume", "no run"),
        ("stop", "no live run"),
        ("attach nothing", "no run at 'nothing'"),
        ("eval --random", "--game"),
        ("eval /etc/passwd", "another kind of file"),
        ("eval absent.safetensors", "Cannot read"),
    ],
)
def test_a_mistake_gets_one_sentence_and_leaves_nothing(arguments, words):
    assert_refused(call(*arguments.split()), words)
    assert list(Path().iterdir()) == []


def test_so_does_one_that_only_the_trainer_can_see():
    result = cli("--game", "Pong", "--replay-capacity", "100B", "--steps", "100B", "--envs", 1)
    assert_refused(result, "use --replay-capacity")
    assert list(Path().iterdir()) == []


def test_train_from_a_file_then_evaluate_and_extend():
    Path("mine.toml").write_text('game = "ALE/Pong-v5"\nsteps = "1k"\nseed = 3\nsticky_actions = true\n')
    result = cli("--config", "mine.toml", *harness.flags(steps=120)[2:], "--full-actions")
    assert "ALE/Pong-v5 only names the game" in result.stdout and "sticky actions 0.25" in result.stdout
    run = Run(Path("runs/Pong-nature-3"))
    assert run.settings() == harness.small(
        game="Pong", steps=120, seed=3, sticky_actions=0.25, full_actions=True
    )
    keys = {
        "kind",
        "step",
        "time",
        "updates",
        "loss",
        "epsilon",
        "replay_size",
        "average_q",
        "steps_per_second",
    }
    assert harness.rows(run, "train")[-1].keys() == keys

    again = cli("--config", run.config, "--run-dir", run)
    assert (again.returncode, "FINISHED" in again.stdout) == (0, True)
    assert_refused(call("--config", run.config, "--run-dir", run, "--seed", 4), "--seed 3 (not 4)")
    assert_refused(call("--config", run.config, "--preset", "fast"), "settings of the nature preset")
    assert_refused(call("resume", "--steps", 400, "--discount", 0.5), "--discount 0.99 (not 0.5)")
    if not torch.cuda.is_available():
        assert_refused(cli("resume", "--steps", 400, "--device", "cuda"), "--device cpu")
        assert (run.settings().steps, run.status().state) == (120, "FINISHED")

    report = json.loads(call("eval", run.latest_weights, "--episodes", 2, "--json").stdout)
    assert (report["game"], len(report["scores"]), report["human_normalized"]) == ("Pong", 2, None)
    assert {"sticky_actions": 0.25, "full_actions": True, "epsilon": 0.05}.items() <= report[
        "protocol"
    ].items()
    assert_refused(call("eval", run, "--game", "Breakout"), "trained on Pong")


def test_the_random_baseline_is_near_the_papers():
    text = call("eval", "--random", "--game", "breakout", "--episodes", 10).stdout
    assert "6 frames a step" in " ".join(text.split()) and "random 1.7, human 31.8, DQN 401" in text
    assert 0.5 < float(text.split("Mean")[1].split()[0]) < 3


def test_an_agent_with_every_part_trains_and_is_scored_from_its_weights_alone():
    result = cli(*harness.flags(steps=20, warmup_steps=10, **harness.VARIANTS["everything"]))
    assert result.returncode == 0, result.stderr
    run = Run(Path("runs/Breakout-rainbow-0"))
    assert harness.rows(run, "train")[-1]["epsilon"] == 0
    run.latest_weights.rename("alone.safetensors")
    assert len(json.loads(call("eval", "alone.safetensors", "--episodes", 2, "--json").stdout)["scores"]) == 2


@pytest.mark.parametrize("variant", ["no replay", "everything"])
def test_bench_accounts_for_a_round(capsys, variant):
    result = bench.measure(
        harness.small(steps=10**6, warmup_steps=10, **harness.VARIANTS[variant]), print, print, 0.3
    )
    assert list(result.round_milliseconds) == ["emulator", "acting", "sampling", "updating"]
    assert (result.compiled, result.cuda_graph) == (False, False)
    assert result.full_run_seconds == pytest.approx(10**6 / result.steps_per_second, rel=0.01)
    output.print_bench(result)
    assert "Learner alone" in capsys.readouterr().out
