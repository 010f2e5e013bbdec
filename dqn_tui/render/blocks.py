"""A picture as rows of terminal cells, two or six pixels to a cell, in as few runs of one style as can be."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dqn_tui.render.shrink import Picture

_LARGE_SHARE = 0.05


class Span(NamedTuple):
    text: str
    ink: int  # indices into the picture's colours
    paper: int


def _codes(characters: str) -> NDArray[np.uint32]:
    return np.array([ord(character) for character in characters], np.uint32)


_HALF_BLOCKS, _SOLID, _THIN, _RAMP = _codes(" ▀▄█"), _codes(' "o#'), _codes(" '.|"), _codes("+*#%@")
# By their bits, from the top left. Unicode's 60 sextants leave out the four that it had already.
_OLDER = {0: " ", 0b010101: "▌", 0b101010: "▐", 0b111111: "█"}
_SEXTANTS = _codes(
    "".join(_OLDER.get(bits) or chr(0x1FB00 + bits - sum(old < bits for old in _OLDER)) for bits in range(64))
)


def blocks(picture: Picture) -> list[list[Span]]:
    """Half blocks. The ink is always the rarer colour, so the picture survives with no colour at all."""
    top, bottom = picture.pixels[0::2], picture.pixels[1::2]
    ink, paper = np.maximum(top, bottom), np.minimum(top, bottom)
    glyphs = _HALF_BLOCKS[((top == ink) + 2 * (bottom == ink)) * (ink > 0)]
    return _runs(glyphs, ink, _paper_shown(ink, paper))


def sextants(picture: Picture) -> list[list[Span]]:
    """Two pixels across a cell and three down. A cell has two colours: its rarest, and most of the rest."""
    height, width = picture.pixels.shape
    parts = picture.pixels.reshape(height // 3, 3, width // 2, 2).transpose(1, 3, 0, 2)
    cells = parts.reshape(6, height // 3, width // 2)
    ink = cells.max(0)
    votes = (cells[:, None] == cells).sum(0) * (cells != ink)
    paper = np.take_along_axis(cells, votes.argmax(0)[None], 0)[0]
    colours = picture.colours.astype(np.int32)
    distances = np.square(colours[:, None] - colours).sum(2)
    inked = (cells == ink) | (distances[cells, ink] < distances[cells, paper])
    bits = (inked << np.arange(6)[:, None, None]).sum(0)
    return _runs(_SEXTANTS[bits * (ink > 0)], ink, _paper_shown(ink, paper))


def _paper_shown(ink: NDArray[np.intp], paper: NDArray[np.intp]) -> NDArray[np.intp]:
    # A sprite's solid cells share the style of its edges. Large areas keep their own paper, which
    # covers the gap that some fonts leave between lines.
    large = np.bincount(ink.ravel()) > _LARGE_SHARE * ink.size
    return np.where((ink == paper) & ~large[ink], 0, paper)


def ascii_art(picture: Picture) -> list[list[Span]]:
    """Seven-bit characters that suggest each thing's shape, or where it is solid, its brightness."""
    top, bottom = picture.pixels[0::2], picture.pixels[1::2]
    ink = np.maximum(top, bottom)
    halves = ((top == ink) + 2 * (bottom == ink)) * (ink > 0)
    thin = (picture.thin[0::2] | (top != ink)) & (picture.thin[1::2] | (bottom != ink))
    shade = _RAMP[picture.colours.max(1).astype(int) * len(_RAMP) // 256]
    glyphs = np.where(thin, _THIN[halves], np.where(halves == 3, shade[ink], _SOLID[halves]))
    return _runs(glyphs, ink, np.zeros_like(ink))


def _runs(glyphs: NDArray[np.uint32], ink: NDArray[np.intp], paper: NDArray[np.intp]) -> list[list[Span]]:
    height, width = ink.shape
    # A blank cell has no use for its ink, so it carries on with that of the last cell that had some.
    last_inked = np.maximum.accumulate(np.where(ink > 0, np.arange(width), 0), axis=1)
    ink = np.take_along_axis(ink, last_inked, 1)
    changes = np.ones(ink.shape, bool)
    changes[:, 1:] = (ink[:, 1:] != ink[:, :-1]) | (paper[:, 1:] != paper[:, :-1])
    text = glyphs.astype("<u4").tobytes().decode("utf-32-le")
    bounds = pairwise([*np.flatnonzero(changes).tolist(), ink.size])
    rows: list[list[Span]] = [[] for _ in range(height)]
    for (start, end), run_ink, run_paper in zip(
        bounds, ink[changes].tolist(), paper[changes].tolist(), strict=True
    ):
        rows[start // width].append(Span(text[start:end], run_ink, run_paper))
    return rows
