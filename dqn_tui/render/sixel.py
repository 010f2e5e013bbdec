"""Sixel, the pixel graphics of DEC's terminals: bands six pixels high, each printed a colour at a time."""

import numpy as np

from dqn_tui.render.bitmap import Bitmap

_BAND = 6
_BLANK = ord("?")  # a column of a band is this character, plus a bit for each pixel that is printed


def encode(bitmap: Bitmap) -> str:
    """The codes that draw it at the cursor."""
    pixels, colours = bitmap.pixels.repeat(bitmap.heights, 0), bitmap.colours
    height, columns = pixels.shape
    edges = np.concatenate([[0], np.cumsum(bitmap.widths)])
    bits = np.zeros((-(-height // _BAND), len(colours), columns), np.uint8)
    for row in range(_BAND):
        line = pixels[row::_BAND]
        bits[np.arange(len(line))[:, None], line, np.arange(columns)] |= 1 << row
    # A band's first colour fills it, in a single run, and the others are printed over that.
    used = bits.any(2)
    first = used.argmax(1)
    bits[np.arange(len(bits)), first] = np.bitwise_or.reduce(bits, 1)
    bands, inks = np.nonzero(used)
    passes = bits[used]

    starts = np.ones(passes.shape, bool)
    starts[:, 1:] = passes[:, 1:] != passes[:, :-1]
    lefts = np.nonzero(starts)[1]
    rights = np.roll(lefts, -1)
    rights[rights == 0] = columns
    runs = [
        f"!{length}{code:c}" if length > 3 else chr(code) * length
        for length, code in zip(
            ((edges[rights] - edges[lefts]) * ((rights < columns) | (passes[starts] > 0))).tolist(),
            (passes[starts] + _BLANK).tolist(),
            strict=True,
        )
    ]
    # `-` goes to the next band, and `$` back to the start of this one.
    for run, band, ink in zip(
        np.flatnonzero(lefts == 0).tolist(), bands.tolist(), inks.tolist(), strict=True
    ):
        runs[run] = f"{'' if run == 0 else '-' if ink == first[band] else '$'}#{ink}{runs[run]}"
    percents = np.rint(colours / 2.55).astype(int).tolist()
    palette = "".join(f"#{ink};2;{red};{green};{blue}" for ink, (red, green, blue) in enumerate(percents))
    return f'\x1bP0;1q"1;1;{edges[-1]};{height}{palette}{"".join(runs)}\x1b\\'
