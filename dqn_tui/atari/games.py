"""The games on offer and the ways people spell them. Reads ale-py's files without importing it."""

import functools
import importlib.util
import re
import unicodedata
from pathlib import Path

from dqn_tui.text.errors import UserError, suggestion

# Loading one of these ends the process: the emulator has no single-player mode for them.
MULTIPLAYER_ONLY = ("combat", "joust", "maze_craze", "warlords")
# The games that best predict the median over all 57, and the weight of each (Aitchison et al. 2023).
ATARI_5 = {
    "BattleZone": 0.3820,
    "DoubleDunk": 0.0679,
    "NameThisGame": 0.3108,
    "Phoenix": 0.1241,
    "Qbert": 0.0805,
}

_GYMNASIUM_ID = re.compile(
    r"(?:[\w.]+:)?(?:(?:ale|atari(?:100k)?)[/_-])?"  # the module, and the namespace
    r"(.*?)(?:-ram)?(noframeskip|deterministic)?(?:-(v\d))?(?:\.bin)?",
    re.S,
)
# What the cartridges and the papers' tables call a game, where more than punctuation differs.
_TITLES = {
    "BasicMath": ("Fun with Numbers",),
    "Berzerk": ("Berserk", "Bezerk"),
    "ChopperCommand": ("Chopper", "Chopper Cmd", "Chopper Com"),
    "Et": ("E.T. the Extra-Terrestrial",),
    "Jamesbond": ("James Bond 007", "J. Bond"),
    "Koolaid": ("Kool-Aid Man",),
    "KungFuMaster": ("Kung Fu",),
    "MontezumaRevenge": ("Montezuma's Revenge", "Montezuma's", "Montezuma"),
    "MsPacman": ("Miss Pac-Man", "Mrs. Pac-Man"),
    "Pitfall2": ("Pitfall II", "Pitfall II: Lost Caverns"),
    "Riverraid": ("R. Raid",),
    "Robotank": ("Robot Tank",),
    "TicTacToe3D": ("3-D Tic-Tac-Toe",),
    "Trondead": ("Tron: Deadly Discs", "Deadly Discs"),
    "Tutankham": ("Tutankhamun", "Tutankhamen", "Tutankam"),
    "UpNDown": ("Up and Down", "Up & Down"),
    "VideoCube": ("Atari Video Cube",),
    "VideoPinball": ("Pinball",),
    "WizardOfWor": ("Wizard of War",),
    "YarsRevenge": ("Yar Revenge", "Yars"),
}


@functools.cache
def roms() -> dict[str, str]:
    """The ROM id of each playable game, by name: `SpaceInvaders` gives `space_invaders`."""
    package = importlib.util.find_spec("ale_py")
    assert package and package.origin
    ids = sorted(file.stem for file in (Path(package.origin).parent / "roms").glob("*.bin"))
    return {rom.title().replace("_", ""): rom for rom in ids if rom not in MULTIPLAYER_ONLY}


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


@functools.cache
def _by_letters() -> dict[str, str]:
    return {_letters(title): name for name in roms() for title in (name, *_TITLES.get(name, ()))}


def _split(typed: str) -> tuple[str, str | None, str | None]:
    """The game's letters, and the variant and version if it was typed as a Gymnasium id."""
    match = _GYMNASIUM_ID.fullmatch(unicodedata.normalize("NFKC", typed).strip().lower())
    assert match
    return _letters(match[1]), match[2], match[3]


def _abbreviated(typed: str) -> list[str]:
    """The games that fit a name such as `B. Rider`, where a full stop stands for the rest of a word."""
    words = re.findall(r"([a-z\d]+)(\.?)", re.sub("['’]s", "", typed.lower()))
    if len(words) < 2 or len(typed) > 40:
        return []
    pattern = "_".join(word + ("[a-z]*" if stop else "") for word, stop in words)
    return [name for name, rom in roms().items() if re.fullmatch(pattern, rom)]


def meant(typed: str) -> str | None:
    """The name of the game that `typed` means, if it means one."""
    letters, _, _ = _split(typed)
    if name := _by_letters().get(letters):
        return name
    fitting = _abbreviated(typed)
    return fitting[0] if len(fitting) == 1 else None


def find(typed: str) -> str:
    """As `meant`, but it refuses what is no game."""
    if name := meant(typed):
        return name
    letters, _, _ = _split(typed)
    if letters in map(_letters, MULTIPLAYER_ONLY):
        raise UserError(f"{typed} needs two players, so it cannot be played; `dqn-tui games` lists the rest.")
    hint = suggestion(letters, roms(), "`dqn-tui games` lists them.")
    raise UserError(f"There is no game called {typed[:60]!r}; {hint}")


def is_gymnasium_id(typed: str) -> bool:
    """Whether the spelling carries a protocol of its own, which is not what decides ours."""
    _, variant, version = _split(typed)
    return bool(variant or version)
