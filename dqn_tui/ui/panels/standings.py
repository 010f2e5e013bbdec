"""A person's scores beside the paper's."""

from collections.abc import Sequence

from rich.segment import Segment

from dqn_tui.atari import scores
from dqn_tui.atari.scores import Reference
from dqn_tui.text import units
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Line, Panel, bar, on_change

_NAME_WIDTH = 13


class StandingsPanel(Panel):
    @on_change
    def draw(self, paper: Reference | None, score: float, finished: Sequence[float], stick: str) -> None:
        rows = [("This game", score, look.GREEN + look.STRONG)]
        if finished:
            rows.append((f"Your mean ({len(finished)})", sum(finished) / len(finished), look.AMBER))
        if paper:
            names = {"DQN": "Paper's DQN", "human": "Paper's human", "random": "Random play"}
            rows += [(names[name], level, look.BLUE) for name, level in reversed(paper.levels)]
        rows.sort(key=lambda row: -row[1])
        low, high = min(0, rows[-1][1]), rows[0][1]
        width = max(len(units.score(row[1])) for row in rows) + 1
        body: list[Line] = []
        for name, value, style in rows:
            text = look.TEXT if style is look.BLUE else style
            share = (value - low) / (high - low) if high > low else 0
            if body and self.inner_height >= 2 * len(rows) + 2:
                body.append([])
            body.append(
                [
                    Segment(f" {name:{_NAME_WIDTH}} ", text),
                    *bar(share, self.inner_width - _NAME_WIDTH - width - 3, style),
                    Segment(f"{units.score(value):>{width}}", text),
                ]
            )
        level = scores.summarise([score], paper).human_normalized
        note = "Not one of the paper's games" if level is None else f"This game: {round(level):,}% of human"
        body += [[], [Segment(f" {note}", look.QUIET)]]
        self.show(
            "Standings",
            [],
            self.midway(body),
            [Segment("joystick ", look.QUIET), Segment(stick, look.STRONG)],
        )
