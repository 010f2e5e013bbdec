"""`explain` on real runs and weights: its numbers are the trainer's, and its words fit the agent."""

import functools
import re
import shutil
from concurrent.futures import Future
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch

from dqn_tui.agents import loading
from dqn_tui.atari.emulator import Emulator
from dqn_tui.config import plugins, presets
from dqn_tui.config.streams import Stream
from dqn_tui.dqn.layers import without_noise
from dqn_tui.dqn.replay import Batch
from dqn_tui.runs import launch, weights
from dqn_tui.runs.states import HistoryPosition
from dqn_tui.trainer.checkpoint import Checkpoints
from dqn_tui.trainer.explain import copying, learning, playing
from dqn_tui.ui.canvas import width_of
from dqn_tui.ui.slides import deck, pictures
from dqn_tui.ui.slides.pen import Pen
from tests import harness
from tests.fixtures import stored
from tests.plugins import examples

_EMULATOR, _FRAMES = functools.cache(Emulator), playing._frames
# The settings of each agent, and phrases that its pages must have.
VARIANTS = {
    "nature": ({}, ["y = r + γ·max Q(φ′, a′; θ⁻)", "RMSProp", "clipped to ±1", "at random from all"]),
    "fast": ({"preset": "fast"}, ["y = R + b + γ⁵·max", "Adam", "held", "our new priority", "mean screen"]),
    "rainbow": ({"preset": "rainbow"}, ["γ³·Q(φ′, a*; θ⁻)", "KL(", "θ + noise", "has new noise"]),
    "drqn": ({"preset": "drqn", "sequence_steps": 3}, ["LSTM", "hidden state h", "3 steps in a row"]),
    "btr": ({"preset": "btr"}, ["R + b + γ³·V(φ′; θ⁻)", "quantile", "stages 3", "the same τ"]),
    "curious": ({"preset": "curious"}, ["β·e·l", "y = R + γ⁵·max"]),
    "ablations": (
        {
            "replay": False,
            "batch_size": 8,
            "target_network": False,
            "network": "linear",
            "clip_rewards": False,
        },
        ["once and in order", "max Q(φ′, a′; θ)", "straight to the Q-values", "r = points"],
    ),
    "plug-ins": (
        {"network": "residual", "head": "quantile", "exploration": "boltzmann", "reward": "square_root"},
        ["`residual`", "`quantile`", "`boltzmann`", "`square_root`", "body 2", "in training mode"],
    ),
}


@pytest.fixture(autouse=True)
def _short_game(monkeypatch):
    """Loading a game is slow, so emulators are shared, and only the test of the frames plays it in colour."""
    for name, steps in (("EARLY_STEPS", 4), ("LATE_STEPS", 8), ("OWN_REPLAY_STEPS", 8)):
        monkeypatch.setattr(playing, name, steps)
    monkeypatch.setattr(playing, "Emulator", _EMULATOR)
    monkeypatch.setattr(playing, "_frames", lambda *_: np.zeros((2, 2, 210, 160, 3), np.uint8))
    monkeypatch.setattr(learning, "_TRIAL_TRANSITIONS", 1)


def saved_trainer(code=(), steps=36, **changes):
    """A trainer that has made two updates since its target was copied, and the run that it has just saved."""
    settings = harness.small(code, warmup_steps=20, precision="float32", **{"batch_size": 2} | changes)
    run = launch.train(settings, Path("run"), code=code).run
    checkpoints = Checkpoints(run, settings, actions=4)
    loop = harness.loop_for(settings, checkpoints.journal)
    loop.start(harness.shared_emulator(settings))
    harness.train_until(loop, steps)
    checkpoints.save(loop, HistoryPosition()).result()
    return loop, run


def explained(run):
    """The records, and the minibatch that the update was given."""
    copy = copying.of_run(run, weights.read(run.latest_weights, header_only=True))
    play, position = playing.play(copy, 0)
    with mock.patch.object(copy.agent, "update_each", wraps=copy.agent.update_each) as spy:
        update = learning.learn(copy, position, 0)
    return copy.provenance, play, update, Batch._make(field[0] for field in spy.call_args.args)


def slides(provenance, play, update):
    (done := Future()).set_result(update)
    pages = deck.Deck("run", provenance, play, done)
    return [pages.slide(index) for index in range(len(deck.NAMES))]


def words_at_80_by_24(slide, pen):
    """Checks that all is inside its panel, and that the numbers need no scrolling."""
    reasons = deck.reasons(slide, pen, 78)
    height = 21 - max(4, len(reasons)) - 2
    arithmetic, remarks = deck.arithmetic(slide, pen, 36), deck.remarks(slide, pen, 36)
    assert len(reasons) <= (4 if pen.symbols else 5) and len(arithmetic) <= height and len(slide.note) < 80
    lines = [*arithmetic, *remarks]
    for figure in (figure for figure in slide.figures if figure.only != "large"):
        drawn = pictures.drawn(figure, pen, 38, height)
        assert 0 < len(drawn) <= height and max(len(figure.title) + 6, len(figure.caption)) <= 36, (
            figure.title
        )
        lines += drawn
    assert max(map(width_of, lines)) <= 38
    return " ".join("".join(segment.text for segment in line) for line in (*reasons, *lines)).split()


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_target_the_error_and_the_new_q_values_are_the_trainers(workdir, variant):
    changes, phrases = VARIANTS[variant]
    code = plugins.read(examples.write(workdir, changes.values()).values()) if variant == "plug-ins" else ()
    loop, run = saved_trainer(code, **changes)
    provenance, play, update, batch = explained(run)
    trainer, head = loop.agent, loop.agent.online.head
    assert loop.update_count == 2 and not provenance.made_up
    assert provenance.read_transitions == int(trainer.replay.size)

    def q_values():
        torch.manual_seed(0)
        with torch.no_grad(), without_noise(trainer.online):
            states = batch.states[:, :1] if provenance.sequence_steps else batch.states
            return head.q_values(trainer.online(states)).numpy()

    before = q_values()
    torch.manual_seed(Stream.TORCH.torch_seed(0, 1))
    with mock.patch.object(head, "loss", wraps=head.loss) as loss:
        errors = trainer.update(batch, trainer.target_pass(batch))
    targets, after = loss.call_args.args[2], q_values()
    same = functools.partial(np.testing.assert_allclose, rtol=1e-4, atol=1e-6)
    same(update.target.outputs, targets[0])
    same(update.targets, targets @ head.support if variant == "rainbow" else targets.mean(1))
    same(update.errors, errors)
    same(update.q_before, before)
    same(update.q_after, after)
    step = np.abs(after - before).max()  # which is small, so the change is compared too
    assert step > 0
    np.testing.assert_allclose(update.q_after - update.q_before, after - before, atol=0.02 * step)

    # The first sample is the transition that was played, and the sum on the page comes to its target.
    assert np.array_equal(batch.states[0].flatten(0, -3)[: len(play.stack)], play.stack)
    rewards = play.learning_rewards[play.game_step :][: loop.settings.return_steps]
    assert batch.actions[0] == play.action
    same(batch.returns[0], rewards @ loop.settings.discount ** np.arange(len(rewards)))
    pages = slides(provenance, play, update)
    shown = {entry.symbol[:1]: float(entry.value) for entry in pages[deck.NAMES.index("Target")].entries}
    value = shown.get("V", shown.get("Q"))
    total = shown.get("r", shown.get("R")) + shown.get("b", 0) + shown["γ"] * value + shown.get("", 0)
    assert total == pytest.approx(shown["y"], abs=3e-4) and ("" not in shown or variant == "rainbow")

    text = " ".join(word for page in pages for word in words_at_80_by_24(page, Pen(False, True)))
    assert [phrase for phrase in phrases if phrase not in text] == []
    assert ("Munchausen" in text) == bool(loop.settings.munchausen)
    assert ("priority" in text) == loop.settings.prioritised_replay
    assert ("is copied to" in text) == loop.settings.target_network
    assert all("".join(words_at_80_by_24(page, Pen(True, False))).isascii() for page in pages)


def files_of(run):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in (run.path, *run.path.rglob("*"))}


def prose(*arguments):
    result = harness.call("explain", *arguments)
    assert result.returncode == 0, result.stderr
    return " ".join(result.stdout.split())


def test_a_run_is_only_read_and_what_it_has_lost_is_said_to_be_made_up(workdir, monkeypatch):
    monkeypatch.setattr("dqn_tui.trainer.checkpoint._CHUNK_SLOTS", 30)
    loop, run = saved_trainer(steps=100, network="linear", prioritised_replay=True, replay_capacity=50)
    assert run.is_locked()  # as by a live trainer

    # Its chunks hold more than the replay does, and the copy has only what the trainer could draw.
    *_, update, _ = explained(run)
    assert np.array_equal(update.minibatch.priorities[:50], loop.agent.replay.state()["priorities"])

    monkeypatch.setattr(copying, "MOST_READ", 20)
    before, text = files_of(run), prose("run")
    assert re.search(r"Only the newest \d\d of the run's 50 transitions were read", text)
    assert "Made up" not in text and files_of(run) == before

    shutil.rmtree(run.replay)
    assert re.findall(r"Made up: (\w+ \w+)", prose("run")) == ["a replay"]
    for path in run.states():
        path.write_bytes(b"damaged")
    assert re.findall(r"Made up: (\w+ \w+)", prose("run")) == ["a replay", "the frozen", "a new"]


def test_a_run_of_format_1_is_explained_with_its_own_optimiser_and_replay(workdir):
    run = stored.unpack("format-1-nature")
    before, text = files_of(run), prose("run")
    assert "optimiser its own replay its own" in text and files_of(run) == before


def test_the_bundled_agent_is_printed_with_every_page_and_can_learn_the_papers_way(workdir, monkeypatch):
    for preset in ("nature", "fast"):
        monkeypatch.setitem(presets.PRESETS[preset], "batch_size", 2)
    text = prose()
    assert re.findall(r"== \d\. (\w+) ==", text) == list(deck.NAMES)
    assert text.count(" Why ") == text.count(" Without it ") == len(deck.NAMES)
    assert "Made up: a new optimiser" in text and "Munchausen" in text

    text = prose("--preset", "nature", "--render", "ascii")
    assert text.isascii() and "y = r + gamma*max Q(phi', a'; theta-)" in text and "assumed: nature" in text
    harness.assert_refused(harness.call("explain", "nowhere"), "no run at 'nowhere'")


def test_the_colour_frames_are_those_of_the_grey_screen(monkeypatch):
    """Late enough in Space Invaders for a reward, and for a frame too many or too few to show."""
    monkeypatch.setattr(playing, "_frames", _FRAMES)
    monkeypatch.setattr(playing, "LATE_STEPS", 70)
    monkeypatch.setattr(playing, "OWN_REPLAY_STEPS", 70)
    play, _ = playing.play(copying.of_weights(loading.read(loading.find("bundled"), None)), 0)
    assert play.rewards[play.game_step] == play.rewards.max() > 1 == play.learning_rewards[play.game_step]

    def distance(frames, screen):
        grey = (frames @ [0.299, 0.587, 0.114]).max(0)
        resized = grey.repeat(2, 0).repeat(21, 1).reshape(84, 5, 84, 40).mean((1, 3))
        return np.abs(resized - screen).max()

    assert distance(play.frames, play.stack[-1]) < 3
    assert min(distance(play.frames, play.stack[-2]), distance(play.next_frames, play.stack[-1])) > 20
