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
        ("SpaceInvadersNoFrameskip-v4", True),
        ("SpaceInvadersDeterministic-v0", True),
    ],
)
def test_spellings(typed, is_id):
    assert (games.find(typed), games.is_gymnasium_id(typed)) == ("SpaceInvaders", is_id)


def test_punctuation_in_titles():
    assert [games.find(name) for name in ("Ms. Pac-Man", "Q*bert", "H.E.R.O.")] == [
        "MsPacman",
        "Qbert",
        "Hero",
    ]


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
    assert scores.reference("Pong", Protocol(max_frames=108_000)) is None
    assert scores.summarise([1, 3], None) == scores.Summary(2, 2**0.5, None)
