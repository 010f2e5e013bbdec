import json
from pathlib import Path

import pytest

from dqn_tui.atari import scores
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config.fields import typed
from dqn_tui.runs import final_evaluation, labels, lineage, metrics
from dqn_tui.sweeps import grid
from dqn_tui.sweeps.directory import Plan, Sweep
from tests import harness
from tests.harness import assert_refused, call
from tests.report.made import make_fork, make_run
from tests.report.reading import RUNS, content, report

pytestmark = pytest.mark.usefixtures("workdir")


def test_the_papers_scores_give_the_papers_summary(no_figures):
    for game in scores.suites()["nature49"]:
        make_run(RUNS / game, game, scores.reference(game, Protocol()).dqn)
    text = report()
    assert "nature 50M 49 29 93.5%" in text and "human level" in text
    assert text.index("VideoPinball 2,5") < text.index("Pong 132%") < text.index("MontezumaRevenge 0%")
    (row,) = content("summary.csv")
    assert (row["human_level"], round(float(row["median"]), 1), row["median_low"]) == ("29", 93.5, "")
    page = (RUNS / "report/report.md").read_text()
    assert "| nature | 50M | 49 | 29 | 93.5% |" in page


def test_a_score_is_normalised_only_by_a_baseline_of_its_own_protocol(no_figures):
    make_run(RUNS / "paper", "Pong", 9.3)
    make_run(RUNS / "long", "Pong", 9.3, eval_max_frames=108_000)
    make_run(RUNS / "sticky", "Pong", 9.3, sticky_actions=0.25)
    make_run(RUNS / "extra", "Skiing", -9000)
    text, rows = report(), {row["run"]: row for row in content("runs.csv")}
    assert float(rows["paper"]["normalised"]) == 100
    assert float(rows["long"]["normalised"]) == pytest.approx(100 * 30 / 35.3, abs=1e-3)
    assert rows["sticky"]["normalised"] == rows["extra"]["normalised"] == ""
    assert "sticky actions 0.25" in rows["sticky"]["protocol"] and "108,000" in rows["long"]["protocol"]
    assert len({row["agent"] for row in rows.values()}) == 3 and "No baseline was published" in text
    assert [row["paper_dqn"] for row in content("games.csv") if row["game"] == "Pong"] == ["18.9", "", ""]


def test_short_unfinished_and_repeated_runs_are_never_passed_off(no_figures):
    make_run(RUNS / "whole", "Pong", 18, steps=10**6)
    make_run(RUNS / "whole-2", "Pong", 18, steps=10**6)
    make_run(RUNS / "begun", "Pong", -5, steps=10**6, done=250_000, fresh=False, seed=1)
    make_run(RUNS / "broken", "Pong", 0).config.write_text("game = ")
    text = report()
    assert "nature 1M 1 1 129.0%" in text and "nature (unfinished) 250k 1 0 52.3%" in text
    for words in ("last evaluation in training", "repeats the seed", "broken is left out", "--steps 1M"):
        assert words in text
    for section in (RUNS / "report/report.md").read_text().split("\n## ")[1:]:
        assert "Ours: " in section and " steps" in section and "Protocol: 30 games" in section


def test_evaluations_that_arrive_after_later_rows_change_nothing(no_figures):
    run = make_run(RUNS / "a", "Pong", 9, steps=10**6, fresh=False)
    lines = run.metrics.read_text().splitlines(keepends=True)
    evaluations = [line for line in lines if '"eval"' in line]
    run.metrics.write_text("".join(line for line in lines if line != evaluations[-1]))
    in_order = report()
    run.metrics.write_text("".join([*(line for line in lines if line not in evaluations), *evaluations[:-1]]))
    assert report() == in_order and "unfinished" not in in_order
    assert [(row["steps"], row["score"]) for row in content("runs.csv")] == [("800000", "18.0")]


def test_the_ablation_stands_beside_the_papers(no_figures):
    for score, (replay, target) in enumerate([(True, True), (True, False), (False, True), (False, False)], 1):
        period = {"target_period_steps": 500} if target else {}
        make_run(
            RUNS / str(score), "Breakout", score, steps=10**5, replay=replay, target_network=target, **period
        )
    make_run(RUNS / "5", "Breakout", 5, steps=10**5, network="linear", target_period_steps=500)
    assert "Breakout 100k 1 2 3 4 5 Breakout, the paper 10M 317 241 10.2 3.2 3 " in report()


def test_names_stay_text(no_figures):
    assert_refused(call("report"), "not a folder")
    RUNS.mkdir()
    assert_refused(call("report"), "no runs")
    make_run(RUNS / "=1+1", "Pong", -3)
    make_run(RUNS / "<b>|[x](y)", "Pong", -3)
    assert "pip install matplotlib" in call("report").stderr
    report()
    page = RUNS / "report/report.md"
    assert r"\<b\>\|\[x\](y)" in page.read_text()
    (RUNS / "<b>|[x](y)" / "config.toml").unlink()
    report()
    assert [(row["run"], row["score"]) for row in content("runs.csv")] == [("'=1+1", "-3.0")]
    name = "a\x1b[2J\udcff"
    make_run(Path(name, name), "Pong", 1)
    for result in (call("report", name), call("report", f"{name}-absent")):
        text = result.stdout + result.stderr
        assert "[2J" in text and text.replace("\n", "").isprintable()


def test_only_what_a_report_wrote_is_replaced_or_removed(no_figures):
    def again(*flags):
        return call("report", "--output", "out", *flags)

    make_run(RUNS / "a", "Skiing", -9000)  # which has no baseline, and so no summary
    assert again().returncode == 0
    summary, games = Path("out/summary.csv"), Path("out/games.csv")
    summary.write_text("mine")
    assert again().returncode == again("--force").returncode == 0
    pong = make_run(RUNS / "b", "Pong", 1)
    assert_refused(again(), "summary.csv", "--force")
    assert summary.read_text() == "mine"
    assert again("--force").returncode == 0 and "median" in summary.read_text()

    pong.config.unlink()
    Path("out/report.md").unlink()
    assert again().returncode == 0 and not summary.exists()
    for path in (games, Path("out/report.md")):
        path.write_bytes(edited := path.read_bytes() + b"my note")
        assert_refused(again(), path.name)
        assert path.read_bytes() == edited


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("precision", ["float32", "bfloat16"]),
        ("threads", [1, 2]),
        ("compile", [True, False]),
        ("device", ["auto", "cpu"]),
    ],
)
def test_cells_that_differ_only_in_an_incidental_setting_are_agents_of_their_own(no_figures, name, values):
    cells = grid.cells({"game": "Pong"}, {name: values, "seed": [0, 1, 2]})
    for index, cell in enumerate(cells[:5]):
        placed = {name: values[index % 2], "device": "cpu", "threads": index + 1}
        make_run(RUNS / cell.name, "Pong", index % 2, seed=cell.settings.seed, **placed)
    Sweep(RUNS).write_plan(Plan(tuple(cells)))
    text = report()
    assert "left out" not in text and "Not yet begun: 1 of 6 cells" in text
    assert {row["agent"]: (row["seeds"], row["score"]) for row in content("games.csv")} == {
        f"nature {typed(name, values[0])}": ("3", "0.0"),
        f"nature {typed(name, values[1])}": ("2", "1.0"),
    }


def test_hardware_parts_runs_only_if_they_share_a_seed(no_figures):
    make_run(RUNS / "a", "Pong", 1, precision="float32", threads=1)
    make_run(RUNS / "b", "Pong", 2, precision="bfloat16", threads=2, seed=1)
    assert "Scores: nature ─" in report()
    make_run(RUNS / "c", "Pong", 4, precision="bfloat16", threads=3)
    report()
    assert [(row["agent"], row["score"]) for row in content("games.csv")] == [
        ("nature --precision bfloat16", "3.0"),
        ("nature --precision float32", "1.0"),
    ]


def test_runs_and_sweeps_are_taken_together_by_path_or_by_name_and_each_once(no_figures):
    make_run(RUNS / "a", "Pong", 1)
    cells = grid.cells({"game": "Pong"}, {"seed": [1, 2, 3]})
    for cell in cells[:2]:
        make_run(Path("sweeps/s", cell.name), "Pong", 4, seed=cell.settings.seed)
    Sweep(Path("sweeps/s")).write_plan(Plan(tuple(cells)))
    text = report("a", "s", Path("sweeps/s", cells[0].name).absolute(), "runs")
    assert "3 runs." in text and "left out" not in text and "Not yet begun: 1 of 3" in text
    assert [(row["seeds"], row["score"]) for row in content("games.csv", Path())] == [("3", "3.0")]
    assert content("runs.csv", Path())[0]["run"] == "runs/a"
    assert "Not yet begun" not in report("a", f"sweeps/s/{cells[0].name}")
    assert_refused(call("report", "a", "sweep"), "sweep is not a folder")
    assert_refused(call("report", "a", "--format", "pdf"), "pip install matplotlib")
    assert_refused(call("report", "a", "--format", "jpg"), "png")


def test_a_fork_is_a_seed_only_beside_forks_of_its_parents_other_seeds(no_figures):
    parents = [make_run(RUNS / f"p{seed}", "Pong", 10, steps=1000, seed=seed) for seed in range(3)]
    other = make_run(RUNS / "other", "Pong", 20, steps=1000, seed=2, discount=0.9)
    make_fork(RUNS / "a", parents[0], 500, 1, seed=7)  # its settings are those of a fourth seed
    make_fork(RUNS / "b", parents[1], 500, 3)
    make_fork(RUNS / "c", parents[1], 500, 9, seed=8)
    make_fork(RUNS / "d", other, 500, 5, discount=0.99)  # the same settings now, but another past
    unscored = make_fork(RUNS / "e", parents[2], 800, 7)
    unscored.final_evaluation.unlink()
    RUNS.rename("moved")
    text = report("moved")
    assert "c is left out: it is a fork of the same run as b" in text and "was p1 and 1 more" in text
    assert {row["agent"]: (row["seeds"], row["score"]) for row in content("games.csv", Path("moved"))} == {
        "nature": ("3", "10.0"),
        "nature --discount 0.9": ("1", "20.0"),
        "nature, forked at 500": ("2", "2.0"),
        "nature, forked at 500 [2]": ("1", "5.0"),
    }
    assert content("runs.csv", Path("moved"))[-1]["source"] == "not yet evaluated"


def test_runs_that_took_only_weights_are_seeds_of_an_agent_of_their_own(no_figures):
    make_run(RUNS / "a", "Pong", 1)
    for seed in range(2):
        lineage.write(make_run(RUNS / str(seed), "Pong", 5, seed=seed), lineage.Origin("bundled", 0))
    report()
    assert [(row["agent"], row["seeds"]) for row in content("games.csv")] == [
        ("nature", "1"),
        ("nature --from bundled", "2"),
    ]


def test_an_agent_goes_by_the_name_of_its_runs_only_if_that_tells_it_from_the_others(no_figures):
    names = [(0.5, "myopic"), (0.5, ""), (0.6, "x"), (0.7, "x"), (0.8, "y"), (0.8, "z")]
    for index, (discount, name) in enumerate(names):
        labels.write(make_run(RUNS / str(index), "Pong", 1, seed=index, discount=discount), name)
    assert "myopic stands for nature --discount 0.5." in report()
    others = [f"nature --discount {discount}" for discount in (0.6, 0.7, 0.8)]
    assert [row["agent"] for row in content("games.csv")] == ["myopic", *others]


def test_improvement_is_over_shared_games_and_never_across_protocols(no_figures):
    for seed, score in enumerate((1, 3)):
        make_run(RUNS / f"a{seed}", "Skiing", score, seed=seed)  # which needs no baseline for this
        make_run(RUNS / f"b{seed}", "Skiing", score + 1, seed=seed, double_q=True)
    make_run(RUNS / "c", "Pong", 21)
    make_run(RUNS / "d", "Skiing", 0, sticky_actions=0.25)
    assert "nature --double-q 50M over nature 50M 1 0.75 (0.00 to 1.00)" in report()
    assert [(row["over"], row["probability"]) for row in content("improvement.csv")] == [("nature", "0.75")]
    for discount in range(4):
        make_run(RUNS / f"e{discount}", "Skiing", 2, discount=discount / 10)
    report()
    assert [row["over"] for row in content("improvement.csv")] == ["nature"] * 5


def test_atari5_is_estimated_from_all_five_games_and_the_baselines_of_the_57(no_figures):
    five = grid.read_games(["Atari-5"])
    assert grid.usual_name(grid.cells({}, {"game": five})).startswith("atari5-")
    for game in five:
        assert "Atari-5 ─" not in (text := report() if RUNS.exists() else "")
        make_run(RUNS / game, game, scores.reference(game, Protocol().under("atari57")).human)
    assert "needs a score on Qbert" in text
    assert "nature 50M 85.1%" in report()  # 101 ** 0.9653 - 1
    assert float(content("summary.csv")[0]["atari5"]) == pytest.approx(85.05, abs=0.01)


def test_a_report_names_earlier_weights_and_cut_games_and_leaves_out_an_edited_run(no_figures):
    run = make_run(RUNS / "a", "Pong", 18, steps=900)
    final_evaluation.write(run, final_evaluation.FinalEvaluation(900, 500, 3, (2, 4), cut=1))
    edited = make_run(RUNS / "b", "Pong", 5)
    harness.store_agent(edited.latest_weights, "Breakout", network="linear")
    text = report()
    for words in (
        "weights of step 500",
        "1 of 2 games were cut",
        "b is left out",
        "--game Breakout (not Pong)",
    ):
        assert words in text


@pytest.mark.parametrize("games", [5, 20_000])
def test_a_sample_of_a_history_is_whole_rows_from_all_of_it(games):
    run = make_run(RUNS / "a", "Pong", 10, games=games)
    everything = metrics.Reader(run).new_rows()
    with run.metrics.open("a") as file:
        file.write(json.dumps({"kind": "eval", "step": 1})[:-3])
    rows, evaluation = metrics.sample(run.metrics), next(metrics.evaluations(run.metrics))
    assert evaluation == everything[-2] and rows[-1] == everything[-1]
    sampled, whole = (set(map(repr, found)) for found in (rows, everything))
    assert rows == everything if games == 5 else sampled < whole and len(sampled) == len(rows) < 4000
    assert rows[0].step <= everything[-1].step / 5
