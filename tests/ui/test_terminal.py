"""The real command in a real pseudo-terminal."""

import os
from pathlib import Path

import pytest

from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import State
from dqn_tui.text import units
from tests import harness
from tests.terminal import Terminal

pytestmark = pytest.mark.usefixtures("workdir")
RUN = Run(Path("runs/Breakout-nature-0"))


def test_the_main_job_from_start_to_resume():
    terminal = Terminal(*harness.flags())
    for words in ("Breakout", "TRAINING", "lives", "> "):
        terminal.wait_for(words)
    pid = RUN.status().pid
    assert Path(f"/proc/{pid}/fd/0").readlink() == Path(os.devnull)
    assert Path(f"/proc/{pid}/fd/1").readlink() == Path(f"/proc/{pid}/fd/2").readlink() == RUN.log.resolve()
    assert os.getsid(pid) == pid
    script = [
        (" ", "PAUSED"),
        ("s", "Saved step"),
        ("e", "2 of 2 games"),
        ("", "TRAINING"),
        ("e", "Episode return"),
        ("c", "c Back"),
        ("v", "life lost"),
        ("m", "Playing: "),
        ("m", "Episode return"),
        ("q", "Save and stop"),
    ]
    for key, words in [*script, ("\r", "is saved at step")]:
        terminal.press(key)
        terminal.wait_for(words)
    assert terminal.process.wait() == 0
    step, rows = RUN.status().step, harness.rows(RUN)
    (evaluation,) = harness.rows(RUN, "eval")
    assert max(row["step"] for row in rows[: rows.index(evaluation)]) > evaluation["step"]

    stopped = Terminal("attach")
    loss = harness.rows(RUN, "train")[-1]["loss"]  # none if the run stopped before another update
    title = "Loss ──" if loss is None else f"Loss ─ {units.brief(loss)} "
    for words in ("STOPPED", "This run is stopped", title):
        stopped.wait_for(words)
    stopped.press("q")
    assert stopped.process.wait() == 0

    resumed = Terminal("resume")
    resumed.wait_for(f"Resumed at step {step:,}")
    os.kill(RUN.status().pid, 11)
    resumed.wait_for("CRASHED")
    resumed.wait_for("Segmentation fault")
    resumed.press("q")
    assert resumed.process.wait() == 1


def test_training_outlives_its_dashboards_and_several_can_share_it():
    first = Terminal(*harness.flags())
    first.wait_for("TRAINING")
    pid = RUN.status().pid
    again = Terminal(*harness.flags())
    no_signal = Terminal("attach", controlling=False)
    killed, leaving = Terminal("attach"), Terminal("attach")
    for terminal in (again, no_signal, killed, leaving):
        terminal.wait_for("lives")
    leaving.press(" d")
    leaving.wait_for("is paused at step")
    no_signal.wait_for("PAUSED")
    no_signal.press("p")
    first.wait_for("TRAINING")

    for terminal in (first, no_signal):
        terminal.hang_up()
        terminal.process.wait(2)
    killed.process.kill()
    again.press("d")
    again.wait_for("goes on")
    step = RUN.status().step
    harness.wait_for(lambda: RUN.status().step > step)
    assert (RUN.status().state, RUN.status().pid) == (State.TRAINING, pid)
    assert list(RUN.path.parent.iterdir()) == [RUN.path]


def test_plain_terminals_can_read_a_headless_run_whose_progress_bar_survives_a_hang_up():
    headless = Terminal(*harness.flags(), "--headless")
    headless.wait_for("-] TRAINING")
    harness.send(RUN, "pause")
    environments = ({"TERM": "linux"}, {"TERM": "vt220"}, {"TERM": "tmux-256color"}, {"NO_COLOR": "1"})
    for environment, terminal in [(each, Terminal("attach", **each)) for each in environments]:
        for words in ("PAUSED", "Episode return", "█", "NOOP", "q Quit"):
            terminal.wait_for(words)
        colours = {
            colour for row in terminal.screen.buffer.values() for cell in row.values() for colour in cell[1:3]
        }
        assert (colours == {"default"}) == ("NO_COLOR" in environment or environment == {"TERM": "vt220"})
        assert (b"38;5;" in terminal.output) == (environment == {"TERM": "tmux-256color"})
        assert all(ord(character) < 0x2900 for character in terminal.text())  # no emoji
        if environment == {"TERM": "linux"}:
            assert set(terminal.text()) - set(map(chr, range(128))) <= set("▀▄█")
        terminal.press("d")
        assert terminal.process.wait() == 0
    headless.hang_up()
    step = RUN.status().step
    harness.send(RUN, "unpause")
    harness.wait_for(lambda: RUN.status().step > step + 300)
    assert "Saved and stopped" in harness.send(RUN, "stop")
    assert headless.process.wait() == 0


def test_a_refusal_closes_the_dashboard_and_leaves_nothing():
    terminal = Terminal("--game", "Pong", "--device", "cuda:63")
    assert terminal.process.wait(60) == 2
    terminal.wait_for("cuda:63")
    assert list(Path().iterdir()) == []


def test_a_stored_agent_is_watched_mapped_and_played_against():
    agent = harness.store_agent(frames=18_000)
    watch = Terminal("watch", agent)
    embed = Terminal("embed", agent, "--states", 100, "--epsilon", 1)
    play = Terminal("play", agent)
    script = [
        (watch, "", "life lost"),
        (watch, "\x1b[Dg", "saliency · 0.1 s back"),
        (play, "", "READY"),
        (play, "f", "joystick FIRE"),
        (play, "", "lives 4"),
        (embed, "", "Map ─ 100 states"),
        (embed, "\x1b[H", "state "),
    ]
    for terminal, keys, words in script:
        terminal.press(keys)
        terminal.wait_for(words)
    before = embed.lines()[:-2]
    embed.press("\x1b[<35;40;3M\x1b[<35;3;20M")  # the mouse moves
    harness.wait_for(lambda: embed.lines()[:-2] != before)
    assert watch.output.rindex(b"\x1b[?1003l") > watch.output.rindex(b"\x1b[?1003h")  # text can be selected
    for terminal in (watch, embed, play):
        terminal.press("q")
        assert terminal.process.wait(10) == 0
