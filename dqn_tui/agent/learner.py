"""The update: fit Q(s, a) to the target network's estimate, one minibatch after another."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from dqn_tui.agent import objective
from dqn_tui.agent.layers import Context
from dqn_tui.agent.network import Network
from dqn_tui.agent.optimiser import Optimiser
from dqn_tui.agent.replay import Batch
from dqn_tui.config.architecture import Architecture
from dqn_tui.config.settings import Settings

# With a helper, the network is cut into stages before these layers. The helper takes the targets, the
# acting and the later stages' weights, which is half of the work.
_CUTS = (2, 3)
PASSES = 3  # of an update, each with noise of its own: online, online at the next state, and target


class Lesson(NamedTuple):
    """A minibatch. Its inputs and target outputs are on their way, as number `part` of several."""

    batch: Batch
    noise: Tensor  # [PASSES, noise size]
    part: int
    inputs: Future[tuple[Tensor, ...]]
    target: Future[tuple[Tensor, ...]] | None


class _Stage:
    """Consecutive layers with an optimiser of their own."""

    def __init__(self, layers: dict[str, nn.Module], settings: Settings) -> None:
        self._layers = list(layers.values())
        self.optimiser = Optimiser(dict(nn.ModuleDict(layers).named_parameters()), settings)
        self.stepping: Future[None] | None = None

    def forward(self, x: Tensor, context: Context) -> Tensor:
        for layer in self._layers:
            x = layer(x, context)
        return x

    def step(
        self, output: Tensor, gradient: Tensor | None, number: Tensor, after: Future[object] | None = None
    ) -> None:
        gradients = torch.autograd.grad(output, list(self.optimiser.parameters.values()), gradient)
        if after:
            after.result()
        self.optimiser.step(gradients, number)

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
        self._steps = settings.sequence_steps if settings.network == "recurrent" else 1
        shape = Architecture.of(settings, actions)
        self.online = Network(shape, dtype).to(device)
        self.target = Network(shape, dtype).to(device).requires_grad_(False)
        layers = list(self.online.named_children())
        # A bound on the gradient's norm needs the whole gradient before any weight moves.
        staged = helper and len(layers) > _CUTS[-1] and not settings.max_gradient_norm
        bounds = (0, *(_CUTS if staged else ()), len(layers))
        self._stages = [_Stage(dict(layers[start:end]), settings) for start, end in pairwise(bounds)]
        self.loss_sum = torch.zeros((), device=device)
        initial = self.online.initial_weights(settings.seed, settings.noise_scale)
        self.load(
            {f"{net}.{name}": weight for net in ("online", "target") for name, weight in initial.items()}
        )

    def learn(
        self, batch: Batch, numbers: Tensor, noise: Tensor, meanwhile: Callable[[], object] = lambda: None
    ) -> Tensor:
        """One update from each of the U minibatches that lie end to end in `batch`. Gives their errors.

        `numbers` [U] float32 counts the run's updates from 1, and `noise` is [U, PASSES, noise size].
        `meanwhile` is other work, which sees the weights as they are before the first update.
        """
        # A CPU keeps one minibatch ahead. On a GPU, all targets are one pass of the frozen network.
        settings, together = self._settings, 1 if numbers.is_cpu else len(numbers)
        groups = deque(zip(batch.split(together * settings.batch_size), noise.split(together), strict=True))
        lessons, errors = deque(self._prepare(*groups.popleft())), []
        reading = self._hand_over(meanwhile)
        for number in numbers:
            lesson, online_ahead = lessons.popleft(), None
            if settings.double_q or not settings.target_network:
                online_ahead = self._hand_over(self._look_ahead, self.online, lesson.batch, lesson.noise[1:2])
            if groups:
                lessons += self._prepare(*groups.popleft())
            errors.append(self._update(lesson, online_ahead, number, reading))
        for stage in self._stages:
            stage.settle()
        return torch.cat(errors)

    def _prepare(self, batch: Batch, noise: Tensor) -> list[Lesson]:
        states = batch.screens[:, : self._steps * self._settings.frame_stack]
        states = states.reshape(-1, self._settings.frame_stack, *states.shape[2:])
        inputs = self._hand_over(lambda: self.online.encode(states).chunk(len(noise)))
        target = None
        if self._settings.target_network:
            target = self._hand_over(
                lambda: self._look_ahead(self.target, batch, noise[:, 2]).chunk(len(noise))
            )
        minibatches = enumerate(batch.split(self._settings.batch_size) if len(noise) > 1 else [batch])
        return [Lesson(minibatch, noise[part], part, inputs, target) for part, minibatch in minibatches]

    @torch.no_grad()
    def _look_ahead(self, network: Network, batch: Batch, noise: Tensor) -> Tensor:
        """Outputs for the next states, [B × T, actions, atoms]. `noise` has a row for each minibatch."""
        recurrent = self._settings.network == "recurrent"
        steps = batch.screens.shape[1] if recurrent else 1
        if len(noise) > 1:
            noise = noise[:, None].expand(-1, steps * self._settings.batch_size, -1).flatten(0, 1)
        if not recurrent:
            return network.forward(batch.screens[:, -self._settings.frame_stack :], Context(noise))
        outputs = network.forward(batch.screens.flatten(0, 1)[:, None], Context(noise, steps))
        places = torch.arange(len(outputs), device=outputs.device).view(-1, steps)[:, : self._steps]
        return outputs[(places + batch.reaches).flatten()]

    def _update(
        self, lesson: Lesson, online_ahead: Future[Tensor] | None, number: Tensor, reading: Future[object]
    ) -> Tensor:
        outputs, context = [lesson.inputs.result()[lesson.part]], Context(lesson.noise[:1], self._steps)
        for stage in self._stages:
            stage.settle()
            outputs.append(stage.forward(outputs[-1], context))
        ahead = [online_ahead.result()] if online_ahead else []
        ahead += [lesson.target.result()[lesson.part]] if lesson.target else []
        outputs[-1], errors = objective.loss_and_errors(
            self._settings, self.online, lesson.batch, outputs[-1], ahead[-1], ahead[0], number
        )
        self.loss_sum += outputs[-1].detach()

        # The gradient passes back through a stage before that stage's weights are touched.
        gradient = None
        for stage in reversed(self._stages[1:]):
            output = outputs.pop()
            (passed_back,) = torch.autograd.grad(output, outputs[-1], gradient, retain_graph=True)
            stage.stepping = self._hand_over(stage.step, output, gradient, number)
            gradient = passed_back
        self._stages[0].step(outputs[-1], gradient, number, after=reading)
        return errors

    def _hand_over[T, **P](self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        if self._helper:
            return self._helper.submit(work, *args, **kwargs)
        done: Future[T] = Future()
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
        state |= {f"online.{name}": fixed.data for name, fixed in self.online.named_parameters(recurse=False)}
        for stage in self._stages:
            state |= stage.optimiser.state()
        return state

    def load(self, state: dict[str, Tensor]) -> None:
        """Copy in place, from any device, the parts of a `state` that are given."""
        live = self.state()
        for name, tensor in state.items():
            live[name].copy_(tensor)
        self.online.load(self.weights())
