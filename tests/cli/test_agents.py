"""`record`, `embed` and `export`, and what the screens of a stored agent refuse."""

import importlib.util
import io
from pathlib import Path

import msgspec
import numpy as np
import pytest
from PIL import Image, ImageSequence

import dqn_tui
from dqn_tui.agents import loading
from dqn_tui.agents.evaluate import evaluate
from dqn_tui.agents.player import Player
from dqn_tui.atari import scores
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config.streams import Stream
from dqn_tui.render import gif, pictures
from dqn_tui.runs import tensorfile, weights
from tests import harness
from tests.harness import assert_refused, call, store_agent

pytestmark = pytest.mark.usefixtures("workdir")
SHAPES = [
    {},
    {
        "dueling": True,
        "head": "categorical",
        "noisy": True,
        "centred_input": True,
        "part_settings": {"atoms": 5, "layer_norm": True},
    },
    {"network": "recurrent", "stack": 1},
    {"network": "linear"},
]


def store_sensitive_agent(**shape):
    """After layer normalisation, the output layer starts at zero, and no screen would matter."""
    header, tensors = weights.read(path := store_agent(**shape))
    rng = np.random.default_rng(0)
    zeros = (name for name, array in tensors.items() if name.startswith("head.") and not array.any())
    filled = {name: rng.normal(0, 0.02, tensors[name].shape).astype("f4") for name in zeros}
    tensorfile.write(path, header, tensors | filled)
    return path


def test_a_recording_is_the_game_at_its_real_speed():
    path = store_agent(frames=18_000)
    assert "limit of --seconds" in call("record", path, "-o", "a.gif", "--seconds", 2, "--epsilon", 1).stdout
    player = Player.of_agent(weights.read(path))
    player.start(Stream.PLAYER.entropy(0), 1)
    with Image.open("a.gif") as image:
        frames = [(np.array(f.convert("RGB")), f.info["duration"]) for f in ImageSequence.Iterator(image)]
    assert (len(frames), sum(duration for _, duration in frames)) == (30, 2000)
    for frame, _ in frames:
        indices, colours = pictures.merged(player.step(1).screens)
        assert np.array_equal(frame[::2, :480:3], colours[indices])
    assert not np.array_equal(frames[0][0][:, 480:], frames[-1][0][:, 480:])
    ended = call("record", store_agent(frames=100), "-o", "a.gif", "--force")
    assert "to the end of the game" in ended.stdout


def test_frames_too_brief_for_a_browser_are_dropped_and_the_time_is_kept():
    writer = gif.Writer(file := io.BytesIO())
    for shade in range(60):
        writer.add(np.full((2, 2), shade, np.uint8), bytes(range(180)), 1 / 60)
    writer.finish()
    durations = [frame.info["duration"] for frame in ImageSequence.Iterator(Image.open(file))]
    assert min(durations) >= 20 and abs(sum(durations) - 1000) <= 20


def test_the_figure_of_the_map():
    result = call("embed", store_agent(), "--states", 100, "--epsilon", 1, "--output", "map.PNG")
    assert "100 states" in result.stdout
    pixels = {tuple(pixel) for pixel in np.array(Image.open("map.PNG"))[100:900, 300:1200].reshape(-1, 3)}
    assert {(40, 80, 235), (235, 20, 40)} <= pixels  # both ends of the scale of values


@pytest.mark.parametrize("shape", SHAPES)
def test_an_export_is_small_and_plays_like_its_source(shape):
    path, stack = store_sensitive_agent(**shape), shape.get("stack", 4)
    call("export", path, "-o", "small.safetensors")
    call("export", path, "-o", "exact.safetensors", "--exact")
    stacks = np.random.default_rng(0).integers(256, size=(5, stack, 84, 84), dtype=np.uint8)
    source, small, exact = (
        dqn_tui.load_agent(f"{n}.safetensors").q_values(stacks) for n in ("agent", "small", "exact")
    )
    assert np.array_equal(exact, source)
    np.testing.assert_allclose(small, source, atol=0.01)
    assert np.ptp(source, axis=0).all()
    if not shape:
        assert Path("small.safetensors").stat().st_size < 3.5e6


@pytest.mark.parametrize("shape", SHAPES)
def test_saliency_is_where_the_chosen_value_depends_on_the_screen(shape):
    header, tensors = weights.read(store_sensitive_agent(**shape))
    tensors = {name: array.copy() for name, array in tensors.items()}
    if header.architecture.network == "linear":
        reader = tensors["head.output.linear.weight"].reshape(4, 4, 84, 84)
        reader[:, :, 36:], reader[:, :, :, :48] = 0, 0
    else:  # only the top right feature is read, which sees rows 0 to 35 and columns 48 to 83
        layer = "input_gates" if header.architecture.network == "recurrent" else "dense"
        reader = tensors[f"network.{layer}.weight"].reshape(-1, 64, 7, 7)
        reader[:, :, 1:], reader[:, :, :, :6] = 0, 0
    views = []
    for with_saliency in (True, False):
        player = Player.of_agent(weights.Weights(header, tensors), with_saliency)
        player.start([0], 0)
        views.append(player.step(0))
    saliency = np.frombuffer(views[0].saliency, np.uint8).reshape(84, 84)
    assert saliency[:36, 48:].max() == 255 and not saliency[38:].any() and not saliency[:, :46].any()
    assert views[0].q_values == pytest.approx(views[1].q_values, abs=1e-5) and not views[1].saliency


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("record agent.safetensors", "--output is needed"),
        ("record agent.safetensors -o kept.gif", "add --force"),
        ("record agent.safetensors -o game.mp4", "must end in .gif"),
        ("record agent.safetensors -o nowhere/game.gif", "not a folder that you can write to"),
        ("record agent.safetensors -o .", "is a folder"),
        ("record agent.safetensors -o a.gif --seconds 1e9", "from 0.1 to 1800"),
        ("record kept.gif -o kept.gif --force", "another kind of file"),
        ("export agent.safetensors -o agent.safetensors", "add --force"),
        ("embed agent.safetensors --states 1M", "from 100 to 20,000"),
        ("embed agent.safetensors", "give --output"),
        ("watch agent.safetensors", "needs a terminal"),
        ("watch agent.safetensors --game Pong", "trained on Breakout"),
        ("watch absent.zip --game Pong", "Cannot read"),
        ("play", "Name a game"),
        ("play --game Pong", "needs a terminal"),
    ],
)
def test_a_mistake_gets_one_sentence_and_changes_nothing(arguments, words):
    store_agent(), Path("kept.gif").write_text("mine")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert_refused(call(*arguments.split()), words)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_bundled_agent_is_small_and_plays_well():
    assert loading.find("bundled").path.stat().st_size <= 10e6
    agent = loading.read(loading.find("bundled"), None)
    header = msgspec.structs.replace(agent.header, protocol=Protocol(max_frames=4000))
    *_, report = evaluate(
        agent._replace(header=header), harness.small(game=header.game, eval_episodes=2), header.protocol
    )
    assert report.mean > 2 * scores.reference("SpaceInvaders", Protocol()).random
    assert_refused(call("watch", "--game", "Pong"), "bundled agent was trained on SpaceInvaders")


def test_what_the_map_needs(monkeypatch):
    assert_refused(call("embed", store_agent(network="linear"), "-o", "a.png"), "no hidden layer")
    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name, *rest: name != "sklearn" and find(name, *rest)
    )
    assert_refused(call("embed", store_agent(), "-o", "a.png"), "pip install scikit-learn")
