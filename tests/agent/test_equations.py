"""The target, the loss and the optimiser against values worked out by hand."""

import pytest
import torch

from dqn_tui.agent import losses
from dqn_tui.agent.optimiser import RMSProp


def test_target():
    next_q = torch.tensor([[1.0, 3.0], [5.0, 2.0], [-4.0, -2.0]])
    targets = losses.q_target(
        torch.tensor([1.0, -1.0, 0.0]), torch.tensor([False, True, False]), next_q, 0.99
    )
    assert targets.tolist() == pytest.approx([1 + 2.97, -1, -1.98])


def test_loss_and_its_clipped_gradient():
    q = torch.tensor([[9.0, 1.5], [0.0, 9.0]], requires_grad=True)
    loss = losses.td_loss(q, torch.tensor([1, 0]), torch.tensor([1.0, 3.0]), 1.0)
    loss.backward()
    assert loss.item() == (0.5 * 0.5**2 + (3 - 0.5)) / 2
    assert q.grad.tolist() == [[0, 0.5 / 2], [-1 / 2, 0]]


def test_two_rmsprop_steps():
    weight = torch.zeros(1)
    optimiser = RMSProp({"w": weight}, rate=0.1, decay=0.95, epsilon=0.06)
    optimiser.step([torch.tensor([2.0])])
    # g = 0.1, n = 0.2, so the root is of 0.2 - 0.01 + 0.06 = 0.25
    assert weight.item() == pytest.approx(-0.1 * 2 / 0.5)
    optimiser.step([torch.tensor([-1.0])])
    # g = 0.045, n = 0.24, so the root is of 0.24 - 0.002025 + 0.06 = 0.297975
    assert weight.item() == pytest.approx(-0.4 + 0.1 / 0.297975**0.5)


def test_steps_too_small_for_bfloat16_still_add_up():
    weight = torch.ones(1, dtype=torch.bfloat16)
    optimiser = RMSProp({"w": weight}, rate=1e-4, decay=0, epsilon=1)
    optimiser.state()["online.w"].fill_(1)
    for _ in range(1250):
        optimiser.step([torch.ones(1, dtype=torch.bfloat16)])
    assert weight.item() == 0.875
