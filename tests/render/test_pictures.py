import itertools
import unicodedata

import numpy as np
import pytest
from PIL import Image

from dqn_tui.atari import games
from dqn_tui.atari.emulator import ColourTwin
from dqn_tui.atari.protocol import Protocol
from dqn_tui.render import blocks, palette, pictures, shrink

ROWS, COLUMNS = 11, 29  # the smallest that the dashboard draws: 80×24 with 18 actions
BROWN, GREY, RED = (144, 72, 17), (142, 142, 142), (200, 72, 72)


def text_of(rows):
    return ["".join(run.text for run in row) for row in rows]


def inked_near(text, y, x):
    row, column = y * len(text) // 210, x * len(text[0]) // 160
    return any(line[max(0, column - 1) : column + 2].strip() for line in text[max(0, row - 1) : row + 2])


@pytest.mark.parametrize("mode", ["blocks", "sextants", "ascii", "network"])
def test_an_isolated_shot_shows_at_every_position(mode):
    # Shots on a wide grid, which is moved over every offset. They flicker, or stand still.
    for down, right in itertools.product(range(52), range(20)):
        screens = np.zeros((2, 210, 160, 3), np.uint8)
        shots = list(itertools.product(range(down, 207, 52), range(right, 160, 20)))
        for y, x in shots:
            screens[(down + right) % 2 :, y : y + 4, x] = GREY
        if mode == "network":
            grey = np.asarray(Image.fromarray(screens[1]).convert("L").resize((84, 84), Image.Resampling.BOX))
            picture = shrink.grey_screen(grey, 2 * ROWS, 2 * ROWS)
        elif mode == "sextants":
            picture = shrink.colour_screen(screens, 3 * ROWS, 2 * COLUMNS)
        else:
            picture = shrink.colour_screen(screens, 2 * ROWS, COLUMNS)
        text = text_of(
            {"ascii": blocks.ascii_art, "sextants": blocks.sextants}.get(mode, blocks.blocks)(picture)
        )
        assert all(inked_near(text, y + 2, x) for y, x in shots), (down, right)


def test_each_sextant_is_the_one_that_unicode_names():
    older = {"135": "LEFT HALF BLOCK", "246": "RIGHT HALF BLOCK", "123456": "FULL BLOCK", "": "SPACE"}
    for bits in itertools.product((0, 1), repeat=6):
        picture = shrink.Picture(np.reshape(bits, (3, 2)), np.array([(0, 0, 0), RED], np.uint8), None)
        parts = "".join(str(part) for part, bit in enumerate(bits, 1) if bit)
        assert unicodedata.name(*text_of(blocks.sextants(picture))) == older.get(
            parts, f"BLOCK SEXTANT-{parts}"
        )


def test_a_cell_of_three_colours_keeps_the_rarest_and_gives_the_third_to_the_nearer():
    colours = np.array([(0, 0, 0), (190, 70, 70), RED], np.uint8)
    picture = shrink.Picture(np.array([[2, 0], [1, 0], [0, 0]]), colours, None)
    assert blocks.sextants(picture) == [[(unicodedata.lookup("BLOCK SEXTANT-13"), 2, 0)]]


def test_a_shot_survives_a_window_with_fewer_pixels_than_the_screen():
    for x in range(160):
        pixels = np.zeros((210, 160), np.uint8)
        pixels[x, x] = 1
        assert pictures.whole(pixels, np.array([BROWN, GREY], np.uint8), 104, 138).pixels.sum() == 1


def test_a_thin_line_is_unbroken_where_blocks_are_of_one_pixel_or_two():
    screens = np.zeros((2, 210, 160, 3), np.uint8)
    screens[:, 100] = RED
    assert shrink.colour_screen(screens, 60, 106).pixels.any(0).all()


def test_a_picture_can_be_wider_than_the_screen():
    screens = np.zeros((2, 210, 160, 3), np.uint8)
    screens[:, :, 120:] = RED
    assert (shrink.colour_screen(screens, 105, 200).pixels == (np.arange(200) >= 150)).all()


def test_a_moving_ball_shows_next_to_a_paddle_of_its_own_colour():
    screens = np.zeros((2, 210, 160, 3), np.uint8)
    screens[:, 191:198, 70:86] = RED
    without = shrink.colour_screen(screens, 2 * ROWS, COLUMNS).pixels
    screens[0, 182:186, 76:78] = screens[1, 183:187, 77:79] = RED
    assert (shrink.colour_screen(screens, 2 * ROWS, COLUMNS).pixels > without).any()


def test_a_dark_thing_that_flickers_on_a_light_ground_shows():
    screens = np.full((2, 210, 160, 3), 200, np.uint8)
    screens[0, 100:104, 50] = 0
    picture = shrink.colour_screen(screens, 2 * ROWS, COLUMNS)
    assert picture.colours[picture.pixels].min() == 0


def test_a_maze_keeps_its_corridors():
    screens = ColourTwin("MsPacman", Protocol()).reset([0])
    picture = shrink.colour_screen(screens, 48, 64)
    corridor = picture.colours[0]
    assert (picture.pixels == 0).mean() > 0.75 * (screens[1] == corridor).all(2).mean()


@pytest.mark.parametrize("depth", [16, 256, palette.TRUE_COLOUR])
def test_nothing_takes_the_colour_of_the_background(depth):
    background, *others = palette.for_terminal(np.array([BROWN, (145, 73, 18), GREY], np.uint8), depth)
    assert background not in others


def pytest_generate_tests(metafunc):
    if "game" in metafunc.fixturenames:
        metafunc.parametrize(
            "game", list(games.roms())[:: 1 if metafunc.config.getoption("all_games") else 8]
        )


def test_a_game_starts_and_draws(game):
    twin = ColourTwin(game, Protocol())
    twin.reset([0])
    for _ in range(10):
        screens = twin.step(np.array([0]))
    picture = shrink.colour_screen(screens, 48, 64)
    coloured, plain = text_of(blocks.blocks(picture)), text_of(blocks.ascii_art(picture))
    assert [len(line) for line in coloured + plain] == [64] * 48
    assert all(line.isascii() and line.isprintable() for line in plain)
    assert bool("".join(plain).strip()) == (len(picture.colours) > 1)
