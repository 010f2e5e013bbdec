"""One game as a GIF, at the console's speed. Several agents play theirs side by side."""

from collections.abc import Callable, Sequence
from typing import BinaryIO, NamedTuple

from dqn_tui.agents.player import Player
from dqn_tui.config.streams import Stream
from dqn_tui.render import gif, video
from dqn_tui.runs.messages import View
from dqn_tui.runs.weights import Weights


class Entry(NamedTuple):
    agent: Weights
    epsilon: float
    caption: str  # beside other agents


def record(
    entries: Sequence[Entry], file: BinaryIO, seconds: float, seed: int, report: Callable[[float], None]
) -> tuple[list[View], float]:
    """Until every game has ended or `seconds` have been played. Gives the last views, and the length.

    All begin from the same screen, if their game and its rules are the same. They need one `frame_skip`.
    """
    players, first = [Player.of_agent(entry.agent) for entry in entries], entries[0].agent.header
    painter, writer = video.Painter(first.game, players[0].action_names), gif.Writer(file)
    pairs, rate = list(zip(players, entries, strict=True)), first.protocol.steps_per_second
    views = [player.start(Stream.PLAYER.entropy(seed), entry.epsilon) for player, entry in pairs]
    for step in range(1, max(1, round(seconds * rate)) + 1):
        views = [
            view if view.ended else player.step(entry.epsilon)
            for view, (player, entry) in zip(views, pairs, strict=True)
        ]
        if len(views) == 1:
            view = views[0]
            frame = painter.frame(
                view.screens, view.score, view.lives, view.q_values, view.action, view.random
            )
        else:
            frame = video.side_by_side(
                [
                    painter.tile(view.screens, entry.caption, view.score, view.ended)
                    for view, entry in zip(views, entries, strict=True)
                ]
            )
        writer.add(frame, painter.palette, 1 / rate)
        if step % 15 == 0:
            report(step / rate)
        if all(view.ended for view in views):
            break
    writer.finish()
    return views, step / rate
