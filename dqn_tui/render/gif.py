"""An animated GIF, written a frame at a time: Pillow's own `save` holds every frame until the end."""

from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

UNCHANGED = 255  # the index that lets the frame before show through
_LEAST_CENTISECONDS = 2  # browsers stretch anything shorter to a tenth of a second


class Writer:
    """Frames are indices into a palette that may grow from frame to frame, but not change."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._seconds, self._centiseconds = file, 0.0, 0
        self._last: NDArray[np.uint8] | None = None

    def add(self, indices: NDArray[np.uint8], palette: bytes, seconds: float) -> None:
        # The format counts in hundredths, so each delay makes up for the rounding of those before it.
        self._seconds += seconds
        delay = round(100 * self._seconds) - self._centiseconds
        if delay < _LEAST_CENTISECONDS and self._last is not None:
            return
        delay = max(delay, _LEAST_CENTISECONDS)
        self._centiseconds += delay
        news = (
            indices if self._last is None else np.where(indices == self._last, np.uint8(UNCHANGED), indices)
        )
        image = Image.fromarray(news)
        image.putpalette(palette.ljust(3 * 256, b"\0"))
        if self._last is None:
            self._file.writelines(GifImagePlugin.getheader(image.copy(), info={"loop": 0})[0])
        options = {"duration": 10 * delay, "transparency": UNCHANGED, "disposal": 1}
        pieces = GifImagePlugin.getdata(image, (0, 0), include_color_table=True, **options)
        self._file.writelines(pieces)
        pieces.clear()  # Pillow keeps the list on a class, which only the cycle collector would free
        self._last = indices

    def finish(self) -> None:
        self._file.write(b";")
