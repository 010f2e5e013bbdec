import math
import shutil
from pathlib import Path

import msgspec
import psutil
import pytest

from dqn_tui.agents import bundled
from dqn_tui.cli import parser
from dqn_tui.config import presets
from dqn_tui.listing.summary import Summary
from dqn_tui.listing.survey import Survey
from dqn_tui.runs import labels, registry
from dqn_tui.runs.messages import Level, Verdict
from dqn_tui.ui.home import steps
from dqn_tui.ui.home.actions import ACTIONS, Request
from dqn_tui.ui.home.app import Home
from dqn_tui.ui.home.view import View
from tests import harness, resting
from tests.terminal import Terminal
from tests.ui import scene

HERE = Path("/home/ada/dqn")


def run(path, state, game="Breakout", done=2_000_000, level=Level.HEALTHY, reason="it is learning", **more):
    usual = {"preset": "nature", "facts": ("seed 0",), "total": 50_000_000, "alive": state == "TRAINING"}
    usual["trend"] = tuple(math.sin(n / 15) if level is Level.HEALTHY else 0 for n in range(24))
    verdict = level and Verdict(level, reason)
    return Summary(HERE / path, state, game=game, done=done, verdict=verdict, **usual | more)


def account():
    diverged = "Q-values have passed 9,000, and the rewards allow at most 100"
    found = (
        run("runs/SpaceInvaders-nature-0", "TRAINING", "SpaceInvaders", score=1142, steps_per_second=9800),
        run(
            "/scratch/my runs/b",
            "STOPPED",
            level=Level.FAILING,
            reason=diverged,
            label="[red]no target",
            score=1,
        ),
        Summary(HERE / "sweeps/rates", "STOPPED", is_sweep=True, done=1, total=2, facts=("sweep",)),
        run("sweeps/rates/low", "FINISHED", score=310.0, total=2_000_000),
        run("sweeps/rates/high", "STOPPED", level=Level.WARNING, reason="far behind", score=12.5),
        run("runs/from-0.2.1", "FINISHED", "Pong", level=None, score=18.9),
        Summary(Path("/mnt/old/a"), "UNREACHABLE", problem="Its files do not answer."),
        Summary(HERE / "runs/damaged", "UNREADABLE", problem="config.toml is not valid TOML."),
        Summary(HERE / "runs/gone", "MISSING", problem="It was moved or deleted."),
    )
    return [msgspec.structs.replace(each, started=-age) for age, each in enumerate(found)]


def home(summaries, display=(), view=None, **options):
    survey = Survey()
    survey.summaries = {found.path: found for found in summaries}
    survey.complete.set()
    app = Home(survey, view or View(HERE, display), **options)
    app.survey = survey
    return app


def chosen_by(keys, summaries, **options):
    app = home(summaries, **options)

    async def script(press):
        await press(*keys)

    scene.drive(app, script)
    return str(app.request)


@pytest.mark.parametrize(
    ("summaries", "size", "keys", "plain"),
    [
        pytest.param(account(), (80, 24), ["down"], False, id="small"),
        pytest.param(account(), (160, 48), ["space"], False, id="large"),
        pytest.param(account(), (80, 24), ["n", "b"], True, id="ascii-new-run"),
        pytest.param(account(), (80, 24), ["question_mark"], False, id="help"),
        pytest.param([], (80, 24), [], False, id="newcomer"),
    ],
)
def test_snapshot(screenshot, monkeypatch, summaries, size, keys, plain):
    monkeypatch.setattr(bundled, "by_game", lambda: dict.fromkeys(("Breakout", "SpaceInvaders")))
    assert scene.picture(home(summaries, plain=plain), size, keys) == screenshot


def test_a_newcomer_is_one_key_from_a_bundled_agent():
    games = list(bundled.by_game())
    assert "SpaceInvaders" in games
    assert chosen_by(["enter"], []) == f"dqn-tui watch --game {games[0]}"


def test_each_key_shows_its_command_before_it_is_run():
    async def script(press):
        assert "$ dqn-tui attach runs/SpaceInvaders-nature-0" in await press()
        assert "is running already" in await press("r")
        assert "$ dqn-tui stop runs/SpaceInvaders-nature-0" in await press("s")
        assert "$ dqn-tui watch '/scratch/my runs/b'" in await press("escape", "down", "w")
        assert "rates is a sweep; choose one of its runs" in await press("escape", "space", "down", "d")
        assert "$ dqn-tui resume sweeps/rates/low --steps 4M" in await press("down", "down", "r")
        assert "$ dqn-tui compare '/scratch/my runs/b' sweeps/rates/low" in await press(
            "escape", "space", "c"
        )
        assert "A quote is left open" in await press("apostrophe", "enter")
        assert press.app.request is None
        await press("backspace", "enter")
        assert press.app.request.command[-3:] == ["compare", "/scratch/my runs/b", "sweeps/rates/low"]

    scene.drive(home(account()), script)


def test_a_run_is_started_by_picking_a_game_and_a_preset():
    keys = ["n", *"q*b", "enter", "escape", *"ms", "enter", "down", "enter", *"--seed=3", "enter"]
    command = chosen_by(keys, account(), display=("--render", "ascii"))
    assert command == "dqn-tui --game MsPacman --preset fast --render ascii --seed=3"


def test_every_command_on_offer_is_one_that_the_parser_takes():
    display = ("--render", "ascii")
    for action in ACTIONS.values():
        places = ["a", "b"][: 1 + action.takes_several]
        words = [action.verb, *places, *action.example.split(), *(display if action.has_screen else ())]
        assert parser.parse(words).command == action.verb
    agents = steps.new_run(()).then(Request(("--game", "Pong"))).choices("")
    assert [parser.parse(choice.request.words).preset for choice in agents if choice.note] == [
        *presets.PRESETS
    ]


def test_rows_are_folded_ordered_filtered_and_forgotten():
    def names(text):
        return [line[2:26].strip() for line in text.splitlines()[2:17] if line.strip()]

    registry.add(Path.cwd())
    (entry,) = registry.entries()
    gone = Summary(Path(entry.path), "MISSING", problem="It was moved or deleted.", label="gone")

    async def script(press):
        assert names(await press())[2:5] == ["- rates", "high", "low"]
        text = await press("down", "down", "down", "left")
        assert names(text)[2:4] == ["+ rates", "from-0.2.1"] and "warning: 1 of the 2 runs" in text
        assert "Only a run that is missing" in await press("x")
        assert "gone is missing." in await press("end", "enter")
        assert "gone" not in names(await press("x"))
        harness.wait_for(lambda: not registry.entries())
        best_first = ["low", "high", "[red]no target"]
        assert names(await press("o"))[:4] == [*best_first, "from-0.2.1"]
        assert names(await press("slash", *"breakout", "enter")) == best_first
        assert "No run has those words" in await press("slash", "q")
        assert len(names(await press("escape"))) == 8

    scene.drive(home([*account()[:-1], gone]), script)


def test_the_cursor_stays_with_its_run_as_the_list_changes_and_after_a_command():
    many = [run(f"runs/{number}", "STOPPED", started=-number) for number in range(200)]
    view = View(HERE)

    async def script(press):
        assert "attach runs/34 " in await press("pagedown", "pagedown", "down", "down")
        survey = press.app.survey
        survey.summaries = {path: found for path, found in survey.summaries.items() if found.started < -5}
        text = await press()
        assert "attach runs/34 " in text and "29 of 194" in text and "\n  34 " in text
        await press("enter")

    async def back(press):
        text = await press()
        assert "attach runs/34 " in text and "\n  34 " in text

    scene.drive(home(many, view=view), script)
    scene.drive(home(many, view=view), back)


def test_the_palette_has_the_commands_without_a_key_and_is_ascii_too():
    async def script(press):
        await press("ctrl+p", *"eval")
        for _ in range(100):  # the palette searches in the background
            if "Eval: score" in (text := await press()) and "Stop:" not in text:
                break
        assert text.isascii()
        await press("enter")
        assert "$ dqn-tui eval runs/SpaceInvaders-nature-0" in await press()
        assert "$ dqn-tui eval runs/SpaceInvaders-nature-0 q" in await press("q")

    scene.drive(home(account(), plain=True), script)


def test_without_a_terminal_it_prints_the_usage():
    result = harness.call()
    assert (
        result.returncode == 0 and result.stdout.startswith("usage: dqn-tui") and "compare" in result.stdout
    )


def test_on_a_terminal_it_runs_commands_comes_back_and_leaves_nothing_behind(workdir):
    for name in ("gone", "kept"):
        registry.add(resting.run(f"far/{name}").path)
    shutil.rmtree("far/gone")
    labels.write(resting.run("runs/a"), "é")
    terminal = Terminal()
    terminal.wait_for("2 runs")
    terminal.wait_for("MISSING")
    processes = [(home := psutil.Process(terminal.process.pid)), *home.children()]
    assert len(processes) == 2
    screen, scanner = ("".join(part.path for part in process.memory_maps()) for process in processes)
    assert "torch" not in screen + scanner and "numpy" not in screen  # which would delay the start

    terminal.press("/é\rr--steps=x\r")  # at once, as a slow link delivers them
    terminal.wait_for("Press enter to go back")
    assert "$ dqn-tui resume runs/a --steps=x" in terminal.text()
    terminal.press("\r")
    terminal.wait_for("Try again")
    terminal.press("\x03")
    assert terminal.process.wait(60) == 0
    harness.wait_for(lambda: not processes[1].is_running())
