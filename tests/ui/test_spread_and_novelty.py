import msgspec
import pytest
import torch

from dqn_tui.config.architecture import Architecture
from dqn_tui.dqn.heads.categorical import Categorical
from dqn_tui.dqn.heads.iqn import Iqn
from tests.ui import scene


def test_a_distributional_head_gives_the_standard_deviation_of_each_return():
    categorical = Categorical(Architecture(actions=2, part_settings={"atoms": 3, "value_limit": 2}), 4)
    logits = torch.tensor([[[0.5, 0, 0.5], [0, 1, 0]]]).log()
    assert categorical.spreads(logits).tolist() == [[2, 0]]
    iqn = Iqn(Architecture(actions=1, part_settings={"fractions": 3}), 4)
    assert iqn.spreads(torch.tensor([[[1, 3, 5, 0.1, 0.5, 0.9]]])).tolist() == [[2]]


@pytest.mark.parametrize(
    ("size", "full_actions", "words"), [((120, 36), False, "±0.50"), ((80, 24), True, "▄ spread")]
)
def test_the_dashboard_shows_each_spread_the_novelty_and_the_rooms(size, full_actions, words):
    feed = scene.StillFeed(full_actions)
    spreads = tuple(0.5 + n / 10 for n in range(len(feed.view.q_values)))
    view = msgspec.structs.replace(feed.view, spreads=spreads, bonus=("novelty", 0.25), rooms=(2, 1))
    feed.recorder.add(view)

    async def script(press):
        text = await press()
        assert words in text and "novelty 0.250 ▁▁▁" in text and "rooms 2" in text

    scene.drive(scene.dashboard(feed), script, size)
