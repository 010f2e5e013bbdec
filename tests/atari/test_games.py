import ale_py
import pytest

from dqn_tui.atari import games, scores
from dqn_tui.atari.protocol import Protocol
from dqn_tui.text.errors import UserError


@pytest.mark.parametrize(
    ("typed", "is_id"),
    [
        ("SpaceInvaders", False),
        ("space_invaders", False),
        (" space invaders ", False),
        ("SPACE-INVADERS", False),
        ("ALE/SpaceInvaders-v5", True),
        ("ale_py:ALE/SpaceInvaders-v5", True),
        ("ale_py:SpaceInvadersNoFrameskip-v4", True),
        ("atari_space_invaders", False),
        ("SpaceInvadersNoFrameskip-v4", True),
        ("SpaceInvadersDeterministic-v0", True),
    ],
)
def test_spellings(typed, is_id):
    assert (games.find(typed), games.is_gymnasium_id(typed)) == ("SpaceInvaders", is_id)


def test_the_names_in_papers_tables():
    titles = {
        "BeamRider": "B. Rider|Beam Rider|B.Rider",
        "Berzerk": "Berserk",
        "ChopperCommand": "Chopper Command|Chopper Comm.|C. Command",
        "Hero": "H.E.R.O.|HERO",
        "Jamesbond": "James Bond|James Bond 007",
        "KungFuMaster": "Kung-Fu Master|Kung Fu|K. F. Master",
        "MontezumaRevenge": "Montezuma's Revenge|Montezuma’s Revenge|Montezuma's R.|Montezuma",
        "MsPacman": "Ms. Pac-Man|Ms Pacman",
        "Pacman": "Pac-Man",
        "Pitfall": "Pitfall!",
        "Pitfall2": "Pitfall II",
        "Qbert": "Q*bert|Q*Bert|Q∗bert|Q-bert",
        "Riverraid": "River Raid",
        "Robotank": "Robot Tank",
        "SpaceInvaders": "S. Invaders|Space Inv.|space\\_invaders",
        "UpNDown": "Up and Down|Up'n Down|Up N Down|Up & Down",
        "WizardOfWor": "Wizard of Wor|Wizard Of War",
        "YarsRevenge": "Yars' Revenge|Yar's Revenge|Yars Revenge",
    }
    for name, spellings in titles.items():
        assert {games.find(typed) for typed in spellings.split("|")} == {name}


def test_a_name_that_fits_several_games_or_none_is_not_guessed():
    assert [games.meant(typed) for typed in ("Video C.", "Space", "P.", "", "double")] == [None] * 5


def test_a_typo_gets_suggestions():
    with pytest.raises(UserError, match="did you mean SpaceInvaders"):
        games.find("SpaceInvadrs")


def test_exactly_the_games_that_load_are_offered():
    ids = ale_py.roms.get_all_rom_ids()
    playable = {rom for rom in ids if ale_py.ALEInterface.isSupportedROM(ale_py.roms.get_rom_path(rom))}
    assert set(games.roms().values()) == playable
    assert all(games.find(name) == games.find(rom) == name for name, rom in games.roms().items())
    for rom in set(ids) - playable:
        with pytest.raises(UserError, match="needs two players"):
            games.find(rom)


def test_the_papers_table_gives_the_papers_summary():
    papers = [paper for name in games.roms() if (paper := scores.reference(name, Protocol()))]
    levels = sorted(scores.summarise([paper.dqn], paper).human_normalized for paper in papers)
    assert (len(levels), sum(level >= 75 for level in levels), round(levels[24], 1)) == (49, 29, 93.5)


def test_no_score_is_normalised_under_other_rules():
    assert scores.reference("Pong", Protocol(sticky_actions=0.25)) is None
    assert scores.reference("Pong", Protocol(noop_max=0)) is None
    assert scores.summarise([1, 3], None) == scores.Summary(2, 2**0.5, None)
