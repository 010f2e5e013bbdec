import csv
import importlib.util
import json
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
from PIL import Image

from dqn_tui.atari import scores
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config.fields import typed
from dqn_tui.render.series import Series
from dqn_tui.report import figures, statistics
from dqn_tui.runs import final_evaluation, metrics
from dqn_tui.sweeps import grid
from dqn_tui.sweeps.directory import Plan, Sweep
from tests import harness
from tests.harness import assert_refused, call
from tests.report.made import make_run

pytestmark = pytest.mark.usefixtures("workdir")
RUNS = Path("runs")


@pytest.fixture
def no_figures(monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name, *rest: name != "matplotlib" and find(name, *rest)
    )


def content(name):
    return list(csv.DictReader((RUNS / "report" / name).read_text().splitlines()))


def report():
    result = call("report")
    assert result.returncode == 0, result.stderr
    return " ".join(result.stdout.split())


def test_the_papers_scores_give_the_papers_summary():
    for game in scores.suites()["nature49"]:
        make_run(RUNS / game, game, scores.reference(game, Protocol()).dqn)
    text = report()
    assert "nature 50M 49 29 93.5%" in text and "human level" in text
    assert text.index("VideoPinball 2,5") < text.index("Pong 132%") < text.index("MontezumaRevenge 0%")
    (row,) = content("summary.csv")
    assert (row["human_level"], round(float(row["median"]), 1), row["median_low"]) == ("29", 93.5, "")
    page = (RUNS / "report/report.md").read_text()
    assert "| nature | 50M | 49 | 29 | 93.5% |" in page
    for name in ("normalised.png", "score.png", "average-q.png"):
        pixels = np.array(Image.open(RUNS / "report" / name).convert("RGB"))
        assert f"]({name})" in page and (pixels == (31, 119, 180)).all(2).sum() > 1000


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


def test_each_figure_gives_the_steps_of_what_it_shows(monkeypatch):
    run = make_run(RUNS / "a", "Pong", 9, steps=160_000, games=400, fresh=False)
    lines = run.metrics.read_text().splitlines(keepends=True)
    run.metrics.write_text("".join(line for line in lines if '"eval","step":160000' not in line))
    make_run(RUNS / "b", "Skiing", 9, steps=160_000)  # which has no normalised score
    legends, labels = [], set()

    def read(figure, *_, **__):
        legends.extend(text.get_text() for text in figure.legends[0].texts)
        labels.update(text.get_text() for text in figure.axes[0].texts if "steps" in text.get_text())

    monkeypatch.setattr(figures.Figure, "savefig", read)
    assert "Pong: score, to step 160k" in report()
    assert legends == ["128k steps: nature", "160k steps: nature", "160k steps: nature"]
    assert labels == {"160k steps"}
    assert [(row["steps"], row["most_steps"]) for row in content("summary.csv")] == [("128000", "128000")]


def test_the_aggregates_and_their_intervals():
    table = np.random.default_rng(0).lognormal(4, 1, (8, 5))
    found = statistics.aggregate(dict(enumerate(table.tolist())))
    assert found.median.value == pytest.approx(np.median(table.mean(1)))
    assert found.interquartile_mean.value == pytest.approx(scipy.stats.trim_mean(table.ravel(), 0.25))
    theirs = scipy.stats.bootstrap(
        table,
        lambda *games, axis: scipy.stats.trim_mean(np.concatenate(games, axis), 0.25, axis),
        method="percentile",
        rng=0,
    )
    assert found.interquartile_mean.interval == pytest.approx(theirs.confidence_interval, rel=0.03)
    uneven = statistics.aggregate({"many": [0] * 30, "few": [100, 100]})
    assert uneven.interquartile_mean.value == pytest.approx(50) and uneven.median.interval == (50, 50)


def test_a_band_follows_each_seed_only_as_far_as_it_goes():
    band = statistics.band(
        [Series().extended([0, 100], [1, 1]), Series().extended([0, 50], [3, 3]), Series()]
    )
    assert [part[0] for part in band] == [0, 2, 1, 3] and [part[-1] for part in band] == [100, 1, 1, 1]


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
