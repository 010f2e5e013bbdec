"""Playing one game as the trainer does, and picking a transition to follow.

A replay keeps no colour, so the transition cannot be one of the run's. It is played here, and then stored.
"""

from typing import NamedTuple

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dqn_tui.atari.emulator import ColourTwin, Emulator, Step
from dqn_tui.atari.protocol import NAMED, Protocol
from dqn_tui.config.streams import Stream
from dqn_tui.devices.hardware import CPU
from dqn_tui.dqn.layers import Dueling, without_noise
from dqn_tui.dqn.replay import Replay
from dqn_tui.runs.chunks import Rows
from dqn_tui.trainer.explain import layers
from dqn_tui.trainer.explain.copying import Copy
from dqn_tui.trainer.explain.records import Play, Screens

# The transition is the best rewarded before the late step. Once any is, play may stop at the early step.
EARLY_STEPS, LATE_STEPS = 100, 250
OWN_REPLAY_STEPS = 400  # that are played when the run's replay is not there


class _PlayedStep(NamedTuple):
    now: Step
    row: Rows  # what led to it, as the replay was given that
    reward_scalars: dict[str, float]
    hidden_state: Tensor
    q_values: NDArray[np.float32]
    actions: NDArray[np.int64]
    random: bool


class Played(NamedTuple):
    record: Play
    position: int  # of the transition in the agent's replay, from the oldest


def play(copy: Copy, seed: int) -> Played:
    """Also fills the agent's replay."""
    settings, online = copy.provenance.settings, copy.agent.online
    protocol = msgspec.structs.replace(copy.protocol, max_frames=NAMED["atari57"].max_frames)
    entropy = Stream.PLAYER.entropy(seed)
    torch.manual_seed(Stream.TORCH.torch_seed(seed))
    emulator = Emulator(settings.game, protocol, settings.frame_stack)
    moments = _moments(copy, emulator, entropy)

    game = moments[: next((t for t, moment in enumerate(moments) if moment.now.ended[0]), len(moments))]
    rewards, learning_rewards = (
        np.array([getattr(moment.row, name)[0, 0] for moment in game[1:]])
        for name in ("rewards", "learning_rewards")
    )
    t = max(range(min(len(rewards), LATE_STEPS)), key=lambda t: (abs(rewards[t]), _motion(game[t].now), t))
    before, after = game[t : t + 2]
    frames, next_frames = _frames(settings.game, protocol, entropy, game[: t + 1])
    with torch.no_grad(), without_noise(online):
        traced, outputs = layers.trace(online, torch.from_numpy(before.now.stacks), before.hidden_state)
        noiseless, spreads = online.q_values_of(outputs), online.head.spreads(outputs)
    record = Play(
        action_names=emulator.action_names,
        game_step=t,
        frames=frames,
        next_frames=next_frames,
        score=float(before.now.scores[0]),
        stack=before.now.stacks[0],
        layers=tuple(traced),
        head_weight_count=layers.weight_count(online.head),
        outputs_per_action=outputs.shape[2],
        dueling=any(isinstance(module, Dueling) for module in online.head.modules()),
        q_values=before.q_values[0],
        noiseless_q_values=noiseless[0].numpy(),
        spreads=None if spreads is None else spreads[0].numpy(),
        epsilon=copy.agent.explorer.epsilon(copy.provenance.step),
        action=int(before.actions[0]),
        random=before.random,
        rewards=rewards,
        learning_rewards=learning_rewards,
        reward_scalars=after.reward_scalars,
        life_lost=bool(after.now.life_lost[0]),
        played_steps=len(moments) - 1,
    )
    return Played(record, _fill_replay(copy, [moment.row for moment in moments], t + 1))


def _motion(now: Step) -> int:
    """The pixels that change within a stack, once that is full."""
    stack = now.stacks[0]
    return int(np.count_nonzero(np.ptp(stack, axis=0))) if now.lengths[0] >= len(stack) else 0


def _reach(copy: Copy) -> int:
    """How many steps from a transition on can be in its sample, or without a replay, in its minibatch."""
    settings = copy.provenance.settings
    in_order = 0 if settings.replay else settings.batch_size
    return settings.return_steps + copy.agent.online.sequence_steps + in_order


def _moments(copy: Copy, emulator: Emulator, entropy: tuple[int, ...]) -> list[_PlayedStep]:
    agent, provenance, rng = copy.agent, copy.provenance, np.random.default_rng(entropy)
    steps = (LATE_STEPS if copy.rows else OWN_REPLAY_STEPS) + _reach(copy)
    moments: list[_PlayedStep] = []
    now, actions, rewarded = emulator.reset(entropy), np.zeros(1, np.int64), []
    for t in range(steps + 1):
        now, new_games = now._replace(stacks=now.stacks.copy()), now.lengths == 0
        terminals = now.game_over | (now.life_lost & agent.settings.life_loss_terminal)
        fields = (now.stacks[:, -1], actions, now.rewards, terminals, now.lengths)
        agent.reward.scalar_sums.zero_()
        learning_rewards = agent.store(*map(torch.tensor, fields)).numpy()
        row = Rows._make(field[None] for field in (*fields, learning_rewards))
        scalars = dict(zip(agent.reward.scalars, agent.reward.scalar_sums.tolist(), strict=True))

        hidden_state = agent.hidden_state.clone()
        q_values = agent.q_values(torch.from_numpy(now.stacks), torch.from_numpy(new_games)).numpy()
        offered = rng.random(q_values.shape, np.float32) if provenance.warming_up else q_values
        chosen, random = agent.explorer.choose(offered, provenance.step, new_games, rng)
        actions = emulator.overruled(chosen)
        by_chance = (random[0] or provenance.warming_up) and actions[0] == chosen[0]
        moments.append(_PlayedStep(now, row, scalars, hidden_state, q_values, actions, bool(by_chance)))

        rewarded += [t] if now.rewards[0] else []
        if copy.rows and t >= EARLY_STEPS and rewarded and t >= rewarded[-1] + _reach(copy):
            break
        now = emulator.step(actions)
    return moments


def _frames(
    game: str, protocol: Protocol, entropy: tuple[int, ...], moments: list[_PlayedStep]
) -> tuple[Screens, Screens]:
    """The same game again, frame by frame. Gives the last two frames before the last action, and after it."""
    twin = ColourTwin(game, msgspec.structs.replace(protocol, frame_skip=1))
    first = twin.reset(entropy)
    pairs = (first, first)
    for moment in moments:
        frames = [twin.step(moment.actions)[1] for _ in range(protocol.frame_skip)]
        pairs = (pairs[1], np.stack([frames[-2:][0], frames[-1]]))
    return pairs


def _fill_replay(copy: Copy, played: list[Rows], followed: int) -> int:
    """With the run's rows and then those played. Gives the position of the transition in row `followed`."""
    agent, settings, reach = copy.agent, copy.provenance.settings, _reach(copy)
    games = copy.rows.lengths.shape[1] if copy.rows else 1
    # Among the run's many games, each row is mostly empty, so only those around the transition go in.
    start = max(0, followed - reach - settings.frame_stack) if copy.rows else 0
    kept = played[start : followed + reach] if copy.rows else played
    own = Rows._make(_widened(np.concatenate(field), games) for field in zip(*kept, strict=True))
    if start:
        own.lengths[: followed - start] = 0  # these are its history, and no transitions

    slots = own.lengths.size + (copy.rows.lengths.size if copy.rows else 0)
    agent.replay = replay = Replay(
        msgspec.structs.replace(settings, envs=games), slots, CPU, agent.online.sequence_steps
    )

    def add(rows: Rows) -> None:
        fields = (rows.screens, rows.actions, rows.learning_rewards, rows.terminals, rows.lengths)
        replay.add(*map(torch.from_numpy, fields))

    if copy.rows:
        add(copy.rows)
    if copy.rows and copy.priorities:
        replay.load({name: torch.from_numpy(array) for name, array in copy.priorities.items()})
    add(own)
    return int(replay.size) - int(np.count_nonzero(own.lengths[followed - start :]))


def _widened[T: np.generic](field: NDArray[T], games: int) -> NDArray[T]:
    """One game's [R, 1, ...] as the first of several. The others have length 0, and so no transitions."""
    wide = np.zeros((len(field), games, *field.shape[2:]), field.dtype)
    wide[:, :1] = field
    return wide
