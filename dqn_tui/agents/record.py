"""One game as a GIF, at the console's speed."""

from collections.abc import Callable
from typing import BinaryIO

from dqn_tui.agents.player import Player
from dqn_tui.config.streams import Stream
from dqn_tui.render import gif, video
from dqn_tui.runs.messages import View
from dqn_tui.runs.weights import Weights


def record(
    agent: Weights, file: BinaryIO, seconds: float, epsilon: float, seed: int, report: Callable[[float], None]
) -> tuple[View, float]:
    """Until the game ends or `seconds` of it have been played. Gives the last view, and the length."""
    player, rate = Player.of_agent(agent), agent.header.protocol.steps_per_second
    painter, writer = video.Painter(agent.header.game, player.action_names), gif.Writer(file)
    player.start(Stream.PLAYER.entropy(seed), epsilon)
    for step in range(1, max(1, round(seconds * rate)) + 1):
        view = player.step(epsilon)
        frame = painter.frame(view.screens, view.score, view.lives, view.q_values, view.action, view.random)
        writer.add(frame, painter.palette, 1 / rate)
        if step % 15 == 0:
            report(step / rate)
        if view.ended:
            break
    writer.finish()
    return view, step / rate
