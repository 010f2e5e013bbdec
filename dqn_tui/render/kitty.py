"""kitty's graphics protocol: numbered PNG images, which lie over the text until they are deleted."""

import base64
import io
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dqn_tui.render.bitmap import Bitmap

_CHUNK = 4096  # characters of base64, at most, in one command


def _command(keys: str, payload: str = "") -> str:
    return f"\x1b_G{keys}{';' if payload else ''}{payload}\x1b\\"


QUERY = _command("a=q,i=1,f=24,s=1,v=1", "AAAA")  # could it show this black pixel?
DELETE_ALL = _command("a=d,d=A,q=2")


def encode(bitmap: Bitmap, number: int) -> str:
    """The codes that draw it at the cursor, over images of lower numbers. The terminal does not answer.

    It is enlarged here, since the terminal would blur it.
    """
    from PIL import Image  # here, since every screen asks `QUERY`, and not all draw

    image = Image.fromarray(bitmap.pixels.repeat(bitmap.widths, 1).repeat(bitmap.heights, 0))
    image.putpalette(bitmap.colours.tobytes())
    image.save(png := io.BytesIO(), "PNG", compress_level=9)
    text = base64.b64encode(png.getvalue()).decode()
    commands = []
    for start in range(0, len(text), _CHUNK):
        keys = "q=2" if start else f"a=T,f=100,i={number},z={number},C=1,q=2"
        commands.append(_command(f"{keys},m={int(start + _CHUNK < len(text))}", text[start : start + _CHUNK]))
    return "".join(commands)


def delete(number: int) -> str:
    return _command(f"a=d,d=I,i={number},q=2")
