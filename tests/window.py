"""pyte's emulator, with images too: Sixel's, which text wipes out, and kitty's, which stay until deleted."""

import base64
import io
import re

import numpy as np
import pyte
from PIL import Image

NOTHING = -1  # where no image shows
_STRING = re.compile(rb"\x1b([P_])([^\x1b]*)\x1b\\")
_BEGUN = re.compile(rb"\x1b(?:[P_][^\x1b]*\x1b?)?\Z")


def decode_sixel(text):
    width, height, data = re.fullmatch(r'0;1q"1;1;(\d+);(\d+)(.*)', text).groups()
    pixels, palette = np.full((int(height), int(width), 3), NOTHING), {}
    x = y = 0
    for ink, colour, count, character in re.findall(r"#(\d+)(?:;2;([\d;]+))?|(?:!(\d+))?([-$?-~])", data):
        if colour:
            palette[ink] = [round(int(percent) * 2.55) for percent in colour.split(";")]
        elif ink:
            chosen = palette[ink]
        elif character in "-$":
            x, y = 0, y + 6 * (character == "-")
        else:
            end = x + int(count or 1)
            assert end <= int(width)
            pixels[[y + bit for bit in range(6) if (ord(character) - 63) >> bit & 1], x:end] = chosen
            x = end
    return pixels


class Window(pyte.Screen):
    def __init__(self, columns, lines, cell):
        self.cell, self._placed, self._chunks = cell, {}, []
        self._sixels = np.full((60 * cell[1], 200 * cell[0], 3), NOTHING, np.int16)
        self._has_sixels = False
        super().__init__(columns, lines)

    def _corner(self):
        return self.cursor.x * self.cell[0], self.cursor.y * self.cell[1]

    def report_device_attributes(self, *arguments, **options):
        """Whoever holds the window answers that."""

    def draw(self, data):
        if self._has_sixels:
            x, y = self._corner()
            self._sixels[y : y + self.cell[1], x : x + len(data) * self.cell[0]] = NOTHING
        super().draw(data)

    def erase_in_display(self, how=0, *arguments, **options):
        if how == 2:
            self._sixels[:] = NOTHING
        super().erase_in_display(how, *arguments, **options)

    def sixel(self, text):
        self._has_sixels = True
        _paste(self._sixels, decode_sixel(text), *self._corner())

    def kitty(self, text):
        pairs, _, payload = text.removeprefix("G").partition(";")
        assert len(payload) <= 4096
        self._chunks.append((dict(pair.split("=") for pair in pairs.split(",")), payload))
        if self._chunks[-1][0].get("m") == "1":
            return
        keys, payload, self._chunks = self._chunks[0][0], "".join(each for _, each in self._chunks), []
        if keys["a"] == "T":
            image = np.asarray(Image.open(io.BytesIO(base64.b64decode(payload))).convert("RGB"))
            self._placed[keys["i"]] = (int(keys["z"]), image, *self._corner())
        elif keys["a"] == "d":
            self._placed = {
                i: each for i, each in self._placed.items() if keys["d"] == "I" and i != keys["i"]
            }

    @property
    def images(self):
        """How many of kitty's it holds."""
        return len(self._placed)

    def pixels(self):
        """[height, width, 3]"""
        pixels = self._sixels[: self.lines * self.cell[1], : self.columns * self.cell[0]].copy()
        for _, *placement in sorted(self._placed.values(), key=lambda each: each[0]):
            _paste(pixels, *placement)
        return pixels


def _paste(pixels, image, x, y):
    target = pixels[y : y + image.shape[0], x : x + image.shape[1]]
    target[:] = image[: target.shape[0], : target.shape[1]]


class Stream(pyte.ByteStream):
    _held = b""

    def feed(self, data):
        data = self._held + data
        last = max((string.end() for string in _STRING.finditer(data)), default=0)
        self._held = begun[0] if (begun := _BEGUN.search(data, last)) else b""
        parts = _STRING.split(data.removesuffix(self._held))
        super().feed(parts[0])
        for kind, string, text in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            (self.listener.sixel if kind == b"P" else self.listener.kitty)(string.decode())
            super().feed(text)
