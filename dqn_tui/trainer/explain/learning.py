"""One call of the agent's own `learn`, watched from outside."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dqn_tui.config.streams import Stream
from dqn_tui.dqn import munchausen
from dqn_tui.dqn.agent import Agent
from dqn_tui.dqn.heads.categorical import Categorical
from dqn_tui.dqn.layers import without_noise
from dqn_tui.dqn.loop import draw
from dqn_tui.dqn.optimiser import Tensors
from dqn_tui.dqn.replay import Batch
from dqn_tui.trainer.explain.copying import Copy
from dqn_tui.trainer.explain.records import Floats, Minibatch, Target, Update

_TRIAL_TRANSITIONS = 256  # from which a new optimiser takes the gradients' usual size
_MOST_TRIALS = 8
_COMPARED_SAMPLES = 32  # whose Q-values are taken before and after the step


class _Call(NamedTuple):
    arguments: tuple[Any, ...]
    result: Any


@contextlib.contextmanager
def _shadowed(owner: object, name: str, method: Callable[..., Any]) -> Iterator[None]:
    vars(owner)[name] = method
    try:
        yield
    finally:
        del vars(owner)[name]


@contextlib.contextmanager
def _calls(owner: object, name: str) -> Iterator[list[_Call]]:
    """The calls of a method, which goes on doing what it did."""
    method, calls = getattr(owner, name), []

    @functools.wraps(method)
    def recorded(*arguments: Any) -> Any:
        calls.append(_Call(arguments, method(*arguments)))
        return calls[-1].result

    with _shadowed(owner, name, recorded):
        yield calls


def learn(copy: Copy, position: int, seed: int) -> Update:
    """Update the copy on a minibatch whose first sample is the transition at `position` in its replay."""
    agent, settings, step = copy.agent, copy.provenance.settings, copy.provenance.step
    online, head, rng = agent.online, agent.online.head, Stream.SAMPLING.generator(seed)
    learning_steps = max(0, step - settings.warmup_steps)
    progress = torch.tensor(min(1.0, learning_steps / max(1, settings.steps - settings.warmup_steps)))
    trials = _settle_optimiser(agent, learning_steps, rng) if "optimiser" in copy.provenance.made_up else 0

    priorities = agent.replay.state().get("priorities")
    draws = _draws(agent, position, priorities, rng)
    batch = Batch._make(field[0] for field in agent.replay.sample(draws, progress))
    weights_before = {name: weight.detach().clone() for name, weight in online.named_parameters()}
    q_before = _steady_q_values(agent, batch)

    torch.manual_seed(Stream.TORCH.torch_seed(seed, 1))
    with (
        _calls(agent, "target_pass") as target_passes,
        _calls(online, "forward") as online_passes,
        _calls(head, "loss") as loss_calls,
        _calls(agent.optimiser, "step") as steps,
        _calls(agent.optimiser, "descend") as descents,
    ):
        agent.learn(draws, progress)

    (outputs, _, targets), (losses, errors) = loss_calls[0]
    with torch.no_grad():
        q_values, targets = head.q_values(outputs), targets.reshape(len(outputs), -1)
        next_q_values = head.q_values(target_passes[0].result)[0]
        choosing = head.q_values(online_passes[0].result)[0] if settings.double_q else next_q_values
        soft_value = munchausen.TEMPERATURE * (next_q_values / munchausen.TEMPERATURE).logsumexp(0)
        support = head.support if isinstance(head, Categorical) else None
        prediction = outputs[0, batch.actions[0], : targets.shape[1]]
        target = Target(
            next_q_values=_array(next_q_values),
            choosing_q_values=_array(choosing),
            next_value=float(soft_value if settings.soft_target else next_q_values[choosing.argmax()]),
            bonus=settings.munchausen * float(munchausen.bonus(q_values, batch.actions)[0]),
            outputs=_array(targets[0]),
            support=None if support is None else _array(support),
        )
    return Update(
        minibatch=_minibatch(agent, batch, priorities),
        target=target,
        prediction=_array(prediction if support is None else prediction.softmax(0)),
        targets=_array(targets.mean(1) if support is None else targets @ support),
        q_values=_array(q_values.gather(1, batch.actions[:, None])[:, 0]),
        errors=_array(errors),
        error_clip=getattr(head, "td_error_clip", None),
        losses=_array(losses),
        loss=float(agent.loss_sum),
        new_priority=None if priorities is None else float(agent.replay.state()["priorities"][position]),
        gradient_norm=float(nn.utils.get_total_norm(steps[0].arguments[1])),
        rate=float(descents[0].arguments[-1]),
        trial_minibatches=trials,
        weight_changes=_changes(weights_before, dict(online.named_parameters())),
        q_before=q_before,
        q_after=_steady_q_values(agent, batch),
    )


def _array(tensor: Tensor) -> Floats:
    return tensor.detach().float().numpy()


def _draws(agent: Agent, position: int, priorities: Tensor | None, rng: np.random.Generator) -> Tensor:
    """As the loop makes them, but for the first, which is made to land on `position`."""
    batch_size = agent.settings.batch_size
    if not agent.settings.replay:
        return position + torch.arange(batch_size)[None]
    draws = draw(rng, 1, batch_size)
    if priorities is None:
        draws[0, 0] = position
    else:  # a draw stands for a place in the priorities laid end to end
        ends = priorities.double().cumsum(0)
        draws[0, 0] = int(float((ends[position] - priorities[position] / 2) / ends[-1]) * 2**63)
    return draws


def _settle_optimiser(agent: Agent, learning_steps: int, rng: np.random.Generator) -> int:
    """Give a new optimiser the gradients' mean square over some minibatches, and say how many.

    Dividing by a mean square of nearly 0, its first step would be many times the size of a trained one's.
    """
    settings = agent.settings
    transitions = settings.batch_size * max(1, agent.online.sequence_steps)
    trials = min(_MOST_TRIALS, max(1, _TRIAL_TRANSITIONS // transitions))

    def measure(weights: Tensors, gradients: Tensors, means: Tensors, squares: Tensors, rate: Tensor) -> None:
        for square, gradient in zip(squares, gradients, strict=True):
            square.addcmul_(gradient, gradient, value=1 / trials)

    state = {name: tensor.clone() for name, tensor in agent.online.state_dict().items()}
    with _shadowed(agent.optimiser, "descend", measure):
        agent.update_each(*agent.replay.at(draw(rng, trials, settings.batch_size)))
    agent.online.load_state_dict(state)  # a pass in training mode may move buffers
    agent.optimiser.step_count.fill_(learning_steps // settings.update_period_steps)
    agent.loss_sum.zero_()
    return trials


@torch.no_grad()
def _steady_q_values(agent: Agent, batch: Batch) -> Floats:
    """Of the first samples, so that two calls differ by nothing but the weights."""
    online, states = agent.online, batch.states[:_COMPARED_SAMPLES]
    torch.manual_seed(0)
    with without_noise(online):
        return _array(online.q_values_of(online(states[:, :1] if online.sequence_steps else states)))


def _minibatch(agent: Agent, batch: Batch, priorities: Tensor | None) -> Minibatch:
    sequence_steps, steps_to_next = agent.online.sequence_steps, int(batch.next_rows[0])
    firsts = slice(None, None, max(1, sequence_steps))
    states = batch.states[:, 0] if sequence_steps else batch.states
    next_state = batch.next_states[0, steps_to_next] if sequence_steps else batch.next_states[0]
    return Minibatch(
        replay_size=int(agent.replay.size),
        positions=batch.indices.numpy(),  # this replay has never wrapped round
        screens=states[:, -1].numpy(),
        next_screen=next_state[-1].numpy(),
        steps_to_next=steps_to_next,
        actions=batch.actions[firsts].numpy(),
        returns=_array(batch.returns[firsts]),
        discounts=_array(batch.discounts[firsts]),
        weights=_array(batch.weights[firsts]),
        priorities=None if priorities is None else _array(priorities),
    )


@torch.no_grad()
def _changes(before: Mapping[str, Tensor], after: Mapping[str, Tensor]) -> dict[str, float]:
    by_layer: dict[str, list[Tensor]] = defaultdict(list)
    for name, weight in after.items():
        by_layer[_layer(name.split("."))].append((weight - before[name]).flatten())
    return {layer: float(torch.cat(parts).square().mean().sqrt()) for layer, parts in by_layer.items()}


def _layer(path: Sequence[str]) -> str:
    """The path network.stages.0.2.conv1.weight is of `stages 1`."""
    if path[0] == "head":
        return "head"
    numbered = path[2:3] and path[2].isdecimal()
    return f"{path[1]} {int(path[2]) + 1}" if numbered else path[1]
