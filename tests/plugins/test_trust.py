"""A plug-in's code runs only when its user has asked for it."""

import shutil
from pathlib import Path

import pytest

import dqn_tui
from dqn_tui.config import plugins
from dqn_tui.runs.directory import Run
from dqn_tui.text.errors import UserError
from tests import harness
from tests.harness import assert_refused, call, cli
from tests.terminal import Terminal

pytestmark = pytest.mark.usefixtures("workdir")
SOURCE = """
from pathlib import Path

from dqn_tui.dqn.networks.linear import Linear

Path({mark!r}).touch()


class Marked(Linear):
    name = "marked"
    scalars = ("brightness",)

    def forward(self, stacks):
        self.report("brightness", stacks.float())
        return super().forward(stacks)
"""


def test_who_needs_the_flag(workdir, monkeypatch):
    """Each test's file is another, so this process runs it at most once: that is kept for the end."""
    mark, run, copy = workdir / "ran", Run(Path("run")), Path("run/plugins/marked.py")
    source = SOURCE.format(mark=str(mark))
    Path("marked.py").write_text(source)
    assert call("--plugin", "marked.py", "--help").returncode == 0
    assert not mark.exists()
    flags = harness.flags(steps=120, network="marked")
    assert cli("--plugin", "marked.py", *flags, "--run-dir", "run").returncode == 0
    mark.unlink()
    shutil.copy(run.latest_weights, "alone.safetensors")
    playing = [
        ["eval"],
        ["watch"],
        ["play"],
        ["embed"],
        ["record", "-o", "a.gif"],
        ["export", "-o", "a.safetensors"],
    ]

    for path in ("alone.safetensors", run.latest_weights):
        for command in playing:
            assert_refused(call(*command, path), "add --plugin marked.py")
    assert_refused(call("--config", run.config), "give it with --plugin")

    copy.write_text(source + "# edited\n")
    for command in (["eval"], ["resume", "--steps", 200]):
        assert_refused(call(*command, "run"), "has changed since the run began")
        assert_refused(call(*command, "run", "--plugin", copy), "not trained with this version")
    copy.write_text(source)

    with monkeypatch.context() as other:
        other.setenv("XDG_STATE_HOME", str(workdir / "other"))
        for command in (*playing, ["resume", "--steps", 200]):
            assert_refused(call(*command, "run"), f"add --plugin {copy}")
        with pytest.raises(UserError, match="add --plugin"):
            dqn_tui.load_agent("run")
        assert "FINISHED" in call("runs", ".").stdout
        assert "Breakout" in call("report", ".").stdout
        terminal = Terminal("attach", "run", size=(120, 40))
        terminal.wait_for("FINISHED")
        terminal.press("c")
        terminal.wait_for("marked/brightness")
        assert not mark.exists()

        assert call("eval", "run", "--episodes", 1, "--plugin", copy).returncode == 0
        assert mark.exists()
        assert_refused(call("eval", "run"), "add --plugin")  # looking approves nothing
    assert call("eval", "run", "--episodes", 1).returncode == 0
    Path("marked.py").rename("renamed.py")
    assert call("eval", "alone.safetensors", "--episodes", 1, "--plugin", "renamed.py").returncode == 0


def test_every_missing_file_is_named_at_once():
    with pytest.raises(UserError, match=r"add --plugin a\.py --plugin 'b c\.py'\.$"):
        plugins.authorise("agent", (("a.py", "0" * 64), ("b c.py", "1" * 64)), ())


def test_a_copy_is_only_looked_for_inside_the_run():
    Path("outside.py").write_text("")
    Path("plugins").mkdir()
    plugins.approve(code := plugins.read(["outside.py"]))
    with pytest.raises(UserError, match="is missing"):
        plugins.authorise("run", (("../outside.py", code[0].sha256),), (), Path("plugins"))


def test_an_agent_without_plug_ins_runs_none(workdir):
    Path("marked.py").write_text(SOURCE.format(mark=str(workdir / "ran")))
    assert_refused(call("eval", "bundled", "--plugin", "marked.py"), "leave out --plugin")
    assert_refused(call("--game", "Pong", "--plugin", "marked.py"), "no effect without --network marked")
    assert not Path("ran").exists()
