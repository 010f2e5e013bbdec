import subprocess
import sys
from pathlib import Path

from dqn_tui.runs import weights


def test_the_gpu_benchmark_runs_small_on_a_cpu_and_carries_on_past_a_failure(tmp_path):
    command = [sys.executable, "-m", "tests.benchmarks.gpu", tmp_path, "--device", "cpu"]
    ended = subprocess.run([*command, "--presets", "absent", "fast"], cwd=Path(__file__).parents[2])
    report = (tmp_path / "report.md").read_text()
    assert (ended.returncode, report.count("FAILED")) == (1, 1), report
    for words in ("**absent FAILED**", "skipped", "| `fast` |", "| SB3, usual |", "steps/s** by the wall"):
        assert words in report
    assert "convolution" in (tmp_path / "kernels.txt").read_text()
    assert "Q-values" in (tmp_path / "dashboard.txt").read_text()
    assert weights.read(tmp_path / "latest.safetensors").header.step > 0
