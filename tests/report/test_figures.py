import shutil
import subprocess
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from PIL import Image

from dqn_tui.report import curve_figures, export, gather, latex, look, score_figures
from dqn_tui.runs import labels
from tests.report.made import make_fork, make_run
from tests.report.reading import RUNS, content, report

pytestmark = pytest.mark.usefixtures("workdir")
NAME = r"[ε] $x_1$ 5% & \input{a} ñ 中 <b> #~^*"
OUT = RUNS / "report"


def two_agents():
    for seed in range(2):
        make_run(RUNS / f"a{seed}", "Pong", 9 * seed, steps=1000, seed=seed)
        labels.write(make_run(RUNS / f"b{seed}", "Pong", -3, steps=1000, seed=seed, double_q=True), NAME)


def test_every_figure_is_written_with_names_as_text_and_an_earlier_format_stays_up_to_date():
    make_run(RUNS / "c", "Skiing", -9000, steps=1000)
    report("--format", "PDF")
    earlier = (OUT / "score.pdf").read_bytes()
    assert earlier.startswith(b"%PDF") and b"/Type3" not in earlier and b"CreationDate" not in earlier
    assert not list(OUT.glob("*.png")) and not (OUT / "profiles.pdf").exists()
    two_agents()
    report("--format", "svg")
    assert (OUT / "score.pdf").read_bytes() != earlier
    for figure in export.CAPTIONS:
        words = " ".join(" ".join(ElementTree.parse(OUT / f"{figure}.svg").getroot().itertext()).split())
        assert NAME in words, figure
        assert f"]({figure}.svg)" in (OUT / "report.md").read_text()
        assert f"{{{figure}.pdf}}" in (OUT / "report.tex").read_text()


def test_each_figure_gives_the_steps_of_what_it_shows():
    run = make_run(RUNS / "a", "Pong", 9, steps=160_000, games=400, fresh=False)
    lines = run.metrics.read_text().splitlines(keepends=True)
    run.metrics.write_text("".join(line for line in lines if '"eval","step":160000' not in line))
    assert "Pong: score, to step 160k" in report()
    assert [(row["steps"], row["most_steps"]) for row in content("summary.csv")] == [("128000", "128000")]
    pixels = np.array(Image.open(OUT / "score.png").convert("RGB"))
    assert pixels.shape[1] == 4.5 * 300 and (pixels == (63, 144, 218)).all(2).sum() > 3000
    study = gather.study([RUNS])
    assert score_figures.profiles(study).legends[0].texts[0].get_text() == "nature (128k steps)"
    for kind, words in (
        ("returns", {"160k", "Steps"}),
        ("returns_by_time", {"6", "Training time (minutes)"}),
    ):
        assert words <= {text.get_text() for text in curve_figures.curves(study, kind).axes[0].texts}


def test_figures_plot_the_statistics_and_keep_protocols_apart():
    two_agents()  # Pong's random play is -20.7, and its human 9.3
    make_run(RUNS / "long", "Pong", 14.6, steps=1000, eval_max_frames=108_000)
    study = gather.study([RUNS])
    with matplotlib.rc_context(look.STYLE):
        iqm, *_, other_iqm, _, _, _ = score_figures.aggregates(study).axes
        chance = score_figures.improvement(study).axes[0]
        profile = score_figures.profiles(study).axes[-1].lines[0]
    assert iqm.collections[0].get_offsets()[:, 0].tolist() == pytest.approx([84, 59])
    assert (iqm.patches[0].get_x(), iqm.patches[0].get_width()) == pytest.approx((69, 30))
    assert other_iqm.collections[0].get_offsets()[:, 0].tolist() == pytest.approx([100])
    assert chance.collections[0].get_offsets().tolist() == [[0, 0]]
    assert profile.get_xdata()[1:3] == pytest.approx([69, 99]) and list(profile.get_ydata()) == [1, 0.5, 0, 0]


def test_a_forks_curve_is_dotted_up_to_a_mark_where_it_began():
    make_fork(RUNS / "b", make_run(RUNS / "a", "Pong", 9, steps=1000), 250, 5)
    parent, inherited, own = curve_figures.curves(gather.study([RUNS]), "returns").axes[0].lines
    (start, *_, end), fork = parent.get_xdata(), own.get_xdata()[0]
    assert (inherited.get_linestyle(), own.get_marker(), inherited.get_xdata()[-1]) == (":", "o", fork)
    assert (fork - start) / (end - start) == pytest.approx(0.23, abs=0.01)  # the first point is at step 20


def test_latex_prints_text_as_it_is():
    assert latex.escaped(r"5% of $x_1$ & \y{#}") == r"5\% of \$x\_1\$ \& \textbackslash{}y\{\#\}"
    assert latex.escaped("[*] --a-1 (-2 to -1)") == "{[}{*}{]} -{}-a-1 ($-$2 to $-$1)"
    assert latex.escaped("λΩ ñ") == r"$\lambda$$\Omega$ \~{n}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no LaTeX")
def test_the_latex_compiles_whatever_the_names(no_figures):
    two_agents()
    everything = "".join(filter(str.isprintable, map(chr, [*range(0x500), *range(0x1E00, 0x2200), 0x1F600])))
    report()
    with (OUT / "tables.tex").open("a") as file:
        file.write("\n\n".join(map(latex.escaped, everything)))
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-draftmode", "report"]
    result = subprocess.run(command, cwd=OUT, capture_output=True)
    assert result.returncode == 0, result.stdout[-500:]
    assert latex.escaped(NAME) + " & 1k & 1 & 0 & 59.0\\%" in (OUT / "tables.tex").read_text()
