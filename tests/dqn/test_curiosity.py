"""Both measures of novelty, against values worked out by hand."""

import math

import pytest
import torch

from dqn_tui.agents.player import Player
from dqn_tui.atari.protocol import Protocol
from dqn_tui.devices import placement
from dqn_tui.dqn import novelty
from dqn_tui.dqn.agent import make_reward
from dqn_tui.dqn.parts import Transitions
from tests import harness

INF = math.inf


@pytest.mark.parametrize(
    ("distances", "expected"),
    [
        ([0.016] * 4, 1 / 2.001),  # all within the cluster, so each kernel is 1
        ([0.0162, INF], 1 / (0.5**0.5 + 0.001)),  # 0.0081 − 0.008 = 1e-4, which halves the kernel
        ([2.0158, INF], 1 / 0.011),  # 1e-4 / (0.9999 + 1e-4) has the root 0.01
        ([0] * 65, 0),  # a similarity over 8
    ],
)
def test_episodic_novelty(distances, expected):
    found = novelty.episodic_novelty(torch.tensor([distances], dtype=torch.float64), torch.tensor(2.0))
    assert found.item() == pytest.approx(expected, rel=1e-5)


def test_each_game_has_its_own_memory_which_a_new_game_clears_and_which_keeps_the_newest():
    episodic = novelty.Episodic(actions=2, games=2, capacity=10).eval()
    episodic.distance.mean.fill_(1)

    def visit(first, second, new=(False, False)):
        embeddings = torch.zeros(2, 32)
        embeddings[:, 0] = torch.tensor([first, second])
        return episodic.visit(embeddings, torch.tensor(new)).tolist()

    far = 1 / ((1e-4 / (9 - 0.008 + 1e-4)) ** 0.5 + 0.001)
    assert visit(0, 3, new=(True, True)) == [0, 0]
    assert visit(0, 0) == pytest.approx([1 / 1.001, far])
    visit(0, 0, new=(False, True))
    assert visit(0, 3) == pytest.approx([1 / (3**0.5 + 0.001), far])
    for _ in range(10):
        visit(3, 3)
    assert visit(0, 3) == pytest.approx([1 / ((10e-4 / 8.9921) ** 0.5 + 0.001), 1 / (10**0.5 + 0.001)])


def test_running_moments_are_those_of_all_batches_up_to_the_horizon():
    moments = novelty.RunningMoments(2)
    for batch in ([1.0, 3.0], [5.0, 7.0]):
        moments.add(torch.tensor(batch))
    assert (moments.mean, moments.variance) == (4, 5)
    moments.add(torch.tensor([8.0, 8.0]))
    assert (moments.mean, moments.variance) == (6, 6.5)


def test_lifelong_novelty_is_one_plus_the_error_in_standard_deviations():
    lifelong = novelty.Lifelong()
    lifelong.predictor, lifelong.target = torch.nn.Identity(), torch.nn.Threshold(INF, 0)
    found, loss = lifelong(torch.tensor([[1.0, 0.0], [2.0, 1.0]]))  # errors 1 and 5: mean 3, deviation 2
    assert (found.tolist(), loss.item()) == ([0, 2], 3)


def transitions(screens, next_screens, actions, new=False):
    no = torch.zeros(len(screens), dtype=torch.bool)
    return Transitions(screens, actions, torch.full((len(screens),), 100.0), no, next_screens, no | new)


def test_the_reward_is_the_clipped_one_plus_the_weighted_product_with_the_lifelong_term_bounded():
    reward = make_reward(harness.small(preset="curious", novelty_weight=0.1), actions=2, games=3).eval()
    reward.episodic.forward = lambda *_: (torch.tensor([2.0, 2.0, 2.0]), torch.zeros(()))
    reward.lifelong.forward = lambda _: (torch.tensor([-1.0, 3.0, 9.0]), torch.zeros(()))
    screens = torch.zeros(3, 84, 84, dtype=torch.uint8)
    assert reward(transitions(screens, screens, torch.zeros(3).long())).tolist() == pytest.approx(
        [1.2, 1.6, 2]
    )


def test_the_networks_learn_the_action_and_tire_of_a_screen():
    torch.manual_seed(0)
    reward, actions = make_reward(harness.small(preset="curious"), actions=2, games=2), torch.arange(2)
    before, after, unseen = torch.zeros(3, 2, 84, 84, dtype=torch.uint8)
    after[0, 20:30, 20:30] = after[1, 20:30, 50:60] = unseen[:, 60:70, 35:45] = 200
    for step in range(40):
        reward.scalar_sums.zero_()
        reward(transitions(before, after, actions, new=step == 0))
    assert reward.scalar_sums[reward.scalars.index("action_loss")] < 0.1
    familiar, new = (reward.eval().lifelong(reward._whiten(screens))[1] for screens in (after, unseen))
    assert new > 5 * familiar


def test_the_game_on_show_has_its_own_score_and_its_novelty_and_teaches_the_part_nothing():
    settings = harness.small(preset="curious")
    player, reward = Player("Breakout", Protocol(), 4), make_reward(settings, 4, 1)
    player.use(placement.initial_q_network(settings, 4), False, reward=reward)
    before = {name: tensor.clone() for name, tensor in reward.state_dict().items()}
    assert player.start([0], 1).bonus == ("novelty", 0)
    view = player.step(1)
    assert view.bonus[1] > 0 and view.score == 0
    harness.assert_same_tensors(reward.state_dict(), before)
