"""A stored agent for other people's programs, which bring their own environment."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from dqn_tui.agents import networks
from dqn_tui.atari.protocol import SCREEN_SIZE
from dqn_tui.config import extras
from dqn_tui.dqn.exploration.epsilon_greedy import epsilon_greedy
from dqn_tui.runs.weights import Weights
from dqn_tui.text.errors import UserError

if TYPE_CHECKING:
    import gymnasium


class TrainedAgent:
    """Computes on the CPU in float32, with a noisy network's mean weights."""

    def __init__(self, weights: Weights, seed: int | None = None) -> None:
        header = weights.header
        self.game, self.protocol, self.step = header.game, header.protocol, header.step
        self.frame_stack, self.action_count = header.architecture.stack, header.architecture.actions
        self._q_network = networks.for_evaluation(weights)
        self._rng = np.random.default_rng(seed)
        self.reset()

    def reset(self) -> None:
        """Clear a recurrent agent's hidden state, as a new game begins. Other agents have none."""
        self._hidden_state = self._q_network.initial_state(0)

    def q_values(self, observation: ArrayLike) -> NDArray[np.float32]:
        """[stack, 84, 84] to [actions], or a batch to [N, actions]. A recurrent agent moves on a step."""
        stacks = self._stacks(np.asarray(observation))
        batch = torch.tensor(np.ascontiguousarray(stacks)).reshape(-1, *stacks.shape[-3:])
        if len(self._hidden_state) != len(batch):
            self._hidden_state = self._q_network.initial_state(len(batch))
        with torch.no_grad():
            q_values = self._q_network.q_values(batch, self._hidden_state)
        return q_values.numpy().reshape(*stacks.shape[:-3], -1)

    def act(self, observation: ArrayLike, epsilon: float = 0.0) -> Any:
        """The best action, or with probability `epsilon` a random one: an int, or an array for a batch."""
        q_values = self.q_values(observation)
        actions, _ = epsilon_greedy(np.atleast_2d(q_values), epsilon, self._rng)
        return actions if q_values.ndim > 1 else int(actions[0])

    def make_env(self, **options: Any) -> gymnasium.Env[Any, Any]:
        """The agent's game under its own rules, in Gymnasium's wrappers. `options` go to `gymnasium.make`."""
        extras.require("cv2", "Gymnasium's Atari preprocessing")

        import ale_py
        import gymnasium

        from dqn_tui.agents.fire_start import FireStart

        gymnasium.register_envs(ale_py)
        rules = self.protocol
        usual: dict[str, Any] = {
            "frameskip": 1,
            "repeat_action_probability": rules.sticky_actions,
            "full_action_space": rules.full_actions,
            "max_num_frames_per_episode": rules.max_frames,
        }
        env = gymnasium.make(f"ALE/{self.game}-v5", **usual | options)
        env = gymnasium.wrappers.AtariPreprocessing(env, rules.noop_max, rules.frame_skip)
        if rules.fire_start and env.get_wrapper_attr("get_action_meanings")()[1] == "FIRE":
            env = FireStart(env)
        stacked = gymnasium.wrappers.FrameStackObservation(env, self.frame_stack, padding_type="zero")
        return cast("gymnasium.Env[Any, Any]", stacked)

    def _stacks(self, given: NDArray[Any]) -> NDArray[np.uint8]:
        wanted = (self.frame_stack, SCREEN_SIZE, SCREEN_SIZE)
        stacks = given[..., 0] if given.shape[-4:] == (*wanted, 1) else given
        if self.frame_stack == 1 and stacks.shape == wanted[1:]:
            stacks = stacks[None]
        if stacks.shape[-3:] == (*wanted[1:], self.frame_stack):  # as SB3's vector environments give them
            stacks = np.moveaxis(stacks, -1, -3)
        if stacks.shape[-3:] != wanted or stacks.ndim > 4 or not stacks.size:
            raise UserError(
                f"The agent takes observations of shape {wanted}, not {given.shape}; use `make_env()`, or "
                "wrap the environment in AtariPreprocessing and FrameStackObservation."
            )
        if stacks.dtype == np.uint8:
            return stacks
        if stacks.dtype.kind == "f" and stacks.max() <= 1:  # `scale_obs=True`
            stacks = stacks * 255
        if not 0 <= stacks.min() <= stacks.max() <= 255:
            raise UserError("The agent takes pixels from 0 to 255, or from 0 to 1; do not normalise them.")
        return np.asarray(np.rint(stacks), np.uint8)
