"""What a terminal shows in its own pixels, read back from the codes that it was sent."""

import math
import signal
import sys

import numpy as np
import pytest
from textual.geometry import Region, Size

from dqn_tui.render import bitmap, pictures, shrink, sixel
from dqn_tui.ui.terminal.answers import Graphics
from dqn_tui.ui.terminal.image import Image
from tests import harness
from tests.terminal import CELL, Terminal
from tests.ui import scene
from tests.window import NOTHING, Stream, Window

PROTOCOLS = ("kitty", "sixel")
ROUNDING = {"kitty": 0, "sixel": 1}  # Sixel's colours are in percent
DASHBOARD = """
import sys
from dqn_tui.ui import session
from tests.ui import scene
app = scene.dashboard(scene.StillFeed(), mode=sys.argv[1])
app.action_save = lambda: 1 / 0
sys.exit(session.run_app(app))
"""


def dashboard(mode="auto", **options):
    return Terminal(mode, command=[sys.executable, "-c", DASHBOARD], **options)


def enlarged(picture, height, width):
    rows, columns = (
        np.arange(n) * old // n for n, old in zip((height, width), picture.pixels.shape, strict=True)
    )
    return picture.colours[picture.pixels[rows][:, columns]]


def noise(random, shape, colours):
    palette = random.integers(256, size=(colours, 3), dtype=np.uint8)
    return shrink.Picture(random.integers(colours, size=shape), palette, None)


def test_sixel_worked_out_by_hand():
    pixels, colours = (
        np.array([[0, 1, 0], [0, 0, 0]], np.uint8),
        np.array([(0, 0, 0), (255, 128, 0)], np.uint8),
    )
    codes = sixel.encode(bitmap.Bitmap(pixels, colours, np.array([2, 5]), np.array([1, 4, 2])))
    assert codes == '\x1bP0;1q"1;1;7;7#0;2;0;0;0#1;2;100;50;0#0!7~$#1?!4B-#0!7@\x1b\\'


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_whatever_changes_is_covered_or_is_held_up_the_terminal_ends_with_the_picture(protocol):
    random, region, cell = np.random.default_rng(0), Region(2, 1, 20, 9), Size(3, 7)
    window, picture, covered = Window(24, 11, cell), noise(random, (30, 40), 5), []
    image, stream = Image(picture, region, Graphics(protocol, cell)), Stream(window)

    def update(written=()):
        for x, y, width, height in written:
            stream.feed("".join(f"\x1b[{y + 1 + n};{x + 1}H{' ' * width}" for n in range(height)).encode())
        stream.feed(image.follow_text(region, covered, written).encode())

    for _ in range(40):
        pixels = picture.pixels.copy()
        pixels[random.integers(30, size=6), random.integers(40, size=6)] = random.integers(5)
        image.paint(picture := picture._replace(pixels=pixels))
        image.flush(random.choice([1, 500, math.inf]))
        before = covered
        if random.random() < 0.3:
            covered = [Region(*random.integers(1, (12, 6, 12, 5)).tolist())] if random.random() < 0.7 else []
        update(covered + before if covered != before else ())
        while image.behind:
            image.flush(300)
            update()
        expected = np.full(window.pixels().shape, NOTHING)
        expected[7:70, 6:66] = enlarged(picture, 63, 60)
        for x, y, width, height in covered:
            expected[7 * y : 7 * (y + height), 3 * x : 3 * (x + width)] = NOTHING
        assert np.abs(window.pixels() - expected).max() <= ROUNDING[protocol]
        assert window.images < 80
    stream.feed(image.remove().encode())
    assert window.images == 0


def sent(image, now=0):
    image.renew(now)
    image.follow_text(image.region, [], [])
    image.flush(math.inf)
    return image.follow_text(image.region, [], [])


def test_a_large_image_goes_in_pieces_that_terminals_take():
    picture, window = noise(np.random.default_rng(0), (84, 84), 200), Window(130, 4, CELL)
    Stream(window).feed(sent(Image(picture, Region(0, 0, 130, 4), Graphics("kitty", Size(*CELL)))).encode())
    assert window.images == 2
    assert (window.pixels() == enlarged(picture, 68, 1040)).all()


def test_sixel_keeps_to_the_terminals_colours_and_is_renewed_only_after_changes():
    greys = np.arange(256, dtype=np.uint8).reshape(16, 16)
    picture, window = pictures.whole(*pictures.greys(greys), 16, 16), Window(4, 4, (4, 4))
    image = Image(picture, Region(0, 0, 4, 4), Graphics("sixel", Size(4, 4), 16))
    Stream(window).feed((whole := sent(image)).encode())
    assert whole.count(";2;") <= 16 and np.abs(window.pixels()[..., 0] - greys).max() < 20
    assert sent(image, now=10) == ""
    image.paint(picture._replace(pixels=picture.pixels * (greys != 100)))
    assert '"1;1;4;4#' in sent(image, now=20)
    assert '"1;1;16;16#' in sent(image, now=30)
    assert sent(image, now=40) == ""


def shows_the_game(terminal, protocol):
    """Its size, if the images are the whole screen of the game and nothing else, with no text under them."""
    pixels = terminal.pixels()
    rows, columns = (np.flatnonzero((pixels[..., 0] != NOTHING).any(axis)) for axis in (1, 0))
    if not len(rows):
        return None
    shown = pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    game = enlarged(
        pictures.whole(*pictures.merged(scene.view().screens), *shown.shape[:2]), *shown.shape[:2]
    )
    right = np.abs(shown - game).max() <= ROUNDING[protocol] and not hides_text(terminal)
    return shown.shape if right else None


def hides_text(terminal):
    covered = terminal.pixels()[:: CELL[1], :: CELL[0], 0] != NOTHING
    return (np.array([list(line) for line in terminal.lines()])[covered] != " ").any()


def is_clear(terminal):
    return (terminal.pixels() == NOTHING).all()


@pytest.mark.parametrize(("protocol", "ending", "status"), [("kitty", "s", 1), ("sixel", "d", 0)])
def test_no_image_is_left_behind(protocol, ending, status):
    terminal = dashboard(kind=protocol)
    small = harness.wait_for(lambda: shows_the_game(terminal, protocol))
    terminal.press("q")
    terminal.wait_for("Save and stop")
    harness.wait_for(lambda: not is_clear(terminal) and not hides_text(terminal))
    terminal.press("\x1b")
    harness.wait_for(lambda: shows_the_game(terminal, protocol))
    terminal.press("c")
    harness.wait_for(lambda: is_clear(terminal))
    terminal.press("cr")
    terminal.wait_for("Picture: sextants" if protocol == "kitty" else "Picture: colour blocks")
    harness.wait_for(lambda: is_clear(terminal))
    terminal.press("rrrr" if protocol == "kitty" else "rrr")
    harness.wait_for(lambda: shows_the_game(terminal, protocol))

    terminal.resize(100, 30)
    harness.wait_for(lambda: (shows_the_game(terminal, protocol) or small) > small)
    terminal.resize(60, 20)
    terminal.wait_for("too small")
    harness.wait_for(lambda: is_clear(terminal))
    terminal.resize(80, 24)
    harness.wait_for(lambda: shows_the_game(terminal, protocol) == small)
    terminal.press(ending)
    assert terminal.process.wait(10) == status
    harness.wait_for(lambda: is_clear(terminal))


def test_pixels_are_not_sent_to_a_terminal_that_has_not_offered_them():
    terminal = dashboard("pixels", kind="sextants")
    terminal.wait_for("offers no pixels, so the picture is sextants")
    harness.wait_for(lambda: max(terminal.text()) >= "\U0001fb00")
    terminal.process.send_signal(signal.SIGTERM)
    assert terminal.process.wait(10) == 0
    assert b"\x1b_" not in terminal.output and b"\x1bP" not in terminal.output


@pytest.mark.parametrize(
    ("mode", "cycle"),
    [
        ("auto", ["blocks", "ascii", "network", "blocks"]),
        ("sextants", ["sextants", "blocks", "ascii", "network", "sextants"]),
    ],
)
def test_without_an_answer_there_are_sextants_only_for_whoever_asked(mode, cycle):
    async def script(press):
        for expected in cycle:
            assert press.app.mode_in_use() == expected
            press.app.action_render()

    scene.drive(scene.dashboard(scene.StillFeed(), mode=mode), script)
