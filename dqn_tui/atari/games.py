"""The games on offer and the ways people spell them. Reads ale-py's files without importing it."""

import functools
import importlib.util
import re
from pathlib import Path

from dqn_tui.text.errors import UserError, suggestion

# Loading one of these ends the process: the emulator has no single-player mode for them.
MULTIPLAYER_ONLY = ("combat", "joust", "maze_craze", "warlords")

_GYMNASIUM_ID = re.compile(r"(?:ale/)?(.*?)(?:-ram)?(noframeskip|deterministic)?(?:-(v\d))?(?:\.bin)?", re.S)


@functools.cache
def roms() -> dict[str, str]:
    """The ROM id of each playable game, by name: `SpaceInvaders` gives `space_invaders`."""
    package = importlib.util.find_spec("ale_py")
    assert package and package.origin
    ids = sorted(file.stem for file in (Path(package.origin).parent / "roms").glob("*.bin"))
    return {rom.title().replace("_", ""): rom for rom in ids if rom not in MULTIPLAYER_ONLY}


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _split(typed: str) -> tuple[str, str | None, str | None]:
    """The game's letters, and the variant and version if it was typed as a Gymnasium id."""
    match = _GYMNASIUM_ID.fullmatch(typed.strip().lower())
    assert match
    return _letters(match[1]), match[2], match[3]


def find(typed: str) -> str:
    """The name of the game that `typed` means."""
    letters, _, _ = _split(typed)
    for name in roms():
        if _letters(name) == letters:
            return name
    if letters in map(_letters, MULTIPLAYER_ONLY):
        raise UserError(f"{typed} needs two players, so it cannot be played; `dqn-tui games` lists the rest.")
    hint = suggestion(letters, roms(), "`dqn-tui games` lists them.")
    raise UserError(f"There is no game called {typed[:60]!r}; {hint}")


def is_gymnasium_id(typed: str) -> bool:
    """Whether the spelling carries a protocol of its own, which is not what decides ours."""
    _, variant, version = _split(typed)
    return bool(variant or version)
