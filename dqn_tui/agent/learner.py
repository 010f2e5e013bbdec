"""The update: fit Q(s, a) to the target network's estimate, one minibatch after another."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from itertools import pairwise
from typing import NamedTuple, ParamSpec, TypeVar

import torch
from torch import Tensor, nn

from dqn_tui.agent import losses
from dqn_tui.agent.network import Network
from dqn_tui.agent.optimiser import RMSProp
from dqn_tui.agent.replay import Batch
from dqn_tui.settings import Settings

_P = ParamSpec("_P")
_T = TypeVar("_T")

# With a helper, the network is cut into stages before these layers. The helper takes the targets, the
# acting and the later stages' weights, which is half of the work.
_CUTS = (2, 3)


class Lesson(NamedTuple):
    """A batch whose network inputs and targets are on their way."""

    inputs: Future[Tensor]
    actions: Tensor
    targets: Future[Tensor]


class _Stage:
    """Consecutive layers with an optimiser of their own."""

    def __init__(self, layers: dict[str, nn.Module], settings: Settings) -> None:
        self.forward = nn.Sequential(*layers.values())
        parameters = dict(nn.ModuleDict(layers).named_parameters())
        self.optimiser = RMSProp(
            parameters, settings.learning_rate, settings.rmsprop_decay, settings.rmsprop_epsilon
        )
        self.stepping: Future[None] | None = None

    def step(self, output: Tensor, gradient: Tensor | None, after: Future[object] | None = None) -> None:
        gradients = torch.autograd.grad(output, list(self.optimiser.parameters.values()), gradient)
        if after:
            after.result()
        self.optimiser.step(gradients)

    def settle(self) -> None:
        if self.stepping:
            self.stepping.result()


class Learner:
    """The online and target networks, and the optimiser.

    `helper` is a second CPU thread. Whatever it works out is waited for before it is used, so the numbers
    never depend on timing. Without it, there is one stage, and this is plain backpropagation.
    """

    def __init__(
        self,
        settings: Settings,
        actions: int,
        device: torch.device,
        dtype: torch.dtype,
        helper: Executor | None = None,
    ) -> None:
        self._settings, self._helper = settings, helper
        self.online = Network(actions, settings.frame_stack, dtype).to(device)
        self.target = Network(actions, settings.frame_stack, dtype).to(device).requires_grad_(False)
        layers = list(self.online.named_children())
        bounds = (0, *(_CUTS if helper else ()), len(layers))
        self._stages = [_Stage(dict(layers[start:end]), settings) for start, end in pairwise(bounds)]
        self.loss_sum = torch.zeros((), device=device)
        initial = self.online.initial_weights(settings.seed)
        self.load(
            {f"{net}.{name}": weight for net in ("online", "target") for name, weight in initial.items()}
        )

    def learn(self, batch: Batch, meanwhile: Callable[[], object] = lambda: None) -> None:
        """One update from each of the minibatches that lie end to end in `batch`.

        `meanwhile` is other work, which sees the weights as they are before the first update.
        """
        # A helper keeps one minibatch ahead. Otherwise, all targets are one pass of the frozen network.
        size = self._settings.batch_size if self._helper else len(batch.actions)
        parts = [Batch(*part) for part in zip(*(field.split(size) for field in batch), strict=True)]
        lessons = [self._prepare(parts.pop(0))]
        reading = self._hand_over(meanwhile)
        while lessons:
            if parts:
                lessons.append(self._prepare(parts.pop(0)))
            lesson = lessons.pop(0)
            for start in range(0, size, self._settings.batch_size):
                self._update(lesson, slice(start, start + self._settings.batch_size), reading)
        for stage in self._stages:
            stage.settle()

    def _prepare(self, batch: Batch) -> Lesson:
        inputs = self._hand_over(self.online.encode, batch.screens[:, :-1])
        return Lesson(inputs, batch.actions, self._hand_over(self._targets, batch))

    def _targets(self, batch: Batch) -> Tensor:
        rewards = batch.rewards.clamp(-1, 1) if self._settings.clip_rewards else batch.rewards
        return losses.q_target(
            rewards, batch.terminals, self.target(batch.screens[:, 1:]), self._settings.discount
        )

    def _update(self, lesson: Lesson, part: slice, reading: Future[object]) -> None:
        outputs = [lesson.inputs.result()[part]]
        for stage in self._stages:
            stage.settle()
            outputs.append(stage.forward(outputs[-1]))
        targets = lesson.targets.result()[part]
        outputs[-1] = losses.td_loss(outputs[-1], lesson.actions[part], targets, self._settings.td_error_clip)
        self.loss_sum += outputs[-1].detach()

        # The gradient passes back through a stage before that stage's weights are touched.
        gradient = None
        for stage in reversed(self._stages[1:]):
            output = outputs.pop()
            (passed_back,) = torch.autograd.grad(output, outputs[-1], gradient, retain_graph=True)
            stage.stepping = self._hand_over(stage.step, output, gradient)
            gradient = passed_back
        self._stages[0].step(outputs[-1], gradient, after=reading)

    def _hand_over(self, work: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> Future[_T]:
        if self._helper:
            return self._helper.submit(work, *args, **kwargs)
        done: Future[_T] = Future()
        done.set_result(work(*args, **kwargs))
        return done

    def copy_to_target(self) -> None:
        self.target.load(self.weights())

    def weights(self) -> dict[str, Tensor]:
        """Live views of the online network's float32 weights."""
        state = self.state()
        return {name: state[f"online.{name}"] for name, _ in self.online.named_parameters()}

    def state(self) -> dict[str, Tensor]:
        """Live views of both networks and the optimiser."""
        state = {f"target.{name}": weight for name, weight in self.target.state_dict().items()}
        for stage in self._stages:
            state |= stage.optimiser.state()
        return state

    def load(self, state: dict[str, Tensor]) -> None:
        """Copy in place, from any device, the parts of a `state` that are given."""
        live = self.state()
        for name, tensor in state.items():
            live[name].copy_(tensor)
        self.online.load(self.weights())
