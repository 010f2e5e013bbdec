"""All the pages in order, the one that opens them, and how their words are laid out."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from rich.segment import Segment

from dqn_tui.text import units
from dqn_tui.trainer.explain.records import Play, Provenance, Update
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Line
from dqn_tui.ui.slides import acting, error, sampling, seeing, step, target
from dqn_tui.ui.slides.pen import Pen
from dqn_tui.ui.slides.plots import MARKED
from dqn_tui.ui.slides.slide import Entry, Figure, Slide, reason

# Each page, and its line of the paper's Algorithm 1.
OUTLINE = {
    "Start": "",
    "Screen": "see the screen x",
    "Stack": "φ = the last screens",
    "Layers": "pass φ through θ",
    "Action": "a = argmax Q, or random",
    "Reward": "act, and get r and φ′",
    "Replay": "store in D, and sample",
    "Target": "y = r + γ·max Q(φ′; θ⁻)",
    "Error": "δ = y − Q(φ, a; θ)",
    "Step": "move θ to shrink δ",
}
NAMES = tuple(OUTLINE)


def outline(current: int, pen: Pen, width: int, height: int) -> list[Line]:
    lines: list[Line] = []
    for index, (name, text) in list(enumerate(OUTLINE.items()))[1:]:
        here = index == current
        label = Segment(f"{'>' if here else ' '}{index} {name:7}", MARKED if here else look.BLUE)
        lines += pen.labelled(label, text, width - 1, MARKED if here else look.TEXT)
    return lines


def _start(aside: str, agent: Provenance, play: Play) -> Slide:
    def state(part: str) -> str:
        return "made up" if part in agent.made_up else "its own"

    settings = agent.settings
    whole = agent.read_transitions == agent.stored_transitions
    replay = "its own" if whole else f"its newest {units.count(agent.read_transitions)}"
    found = {
        "checkpoint" if agent.from_checkpoint else "weights": f"step {agent.step:,}"
        if agent.knows_step
        else "its own",
        "settings": f"assumed: {settings.preset}" if agent.assumed_settings else "its own",
        "frozen network": state("target") if settings.target_network else "none",
        "optimiser": state("optimiser"),
        "replay": "none" if not settings.replay else replay if agent.read_transitions else "made up",
    }
    remarks = [
        "The agent has just played, and we follow one step of that game. It is a copy, so nothing is saved."
    ]
    if agent.assumed_settings and settings.preset != "nature":
        remarks.append("For the paper's own update, add --preset nature.")
    made_up = "Some parts were not there to read. Their pages say what was made up."
    return Slide(
        reason("start"),
        code="dqn/loop.py",
        formula="One real update, made with:",
        entries=[Entry("", *pair) for pair in found.items()],
        remarks=[*filter(None, [aside]), *remarks],
        figures=[
            Figure(settings.game, play.frames, f"step {play.game_step:,} of the game"),
            Figure(f"After {play.action_names[play.action]}", play.next_frames, "a step later", only="large"),
            Figure("The paper's loop", partial(outline, 0), "a digit goes to its page", only="small"),
        ],
        note=made_up if agent.made_up or "made up" in found.values() else "",
    )


class Deck:
    """The pages on learning wait for the update, which a large network takes some seconds over."""

    def __init__(
        self, source: str, agent: Provenance, play: Play, update: Future[Update], aside: str = ""
    ) -> None:
        """`source` is what the agent is called, and `aside` is said on the first page."""
        self.source, self.agent, self.update = source, agent, update
        on_play = (seeing.screen, seeing.stack, seeing.layers, acting.action, acting.reward)
        self._slides = [_start(aside, agent, play), *(make(agent, play) for make in on_play)]
        on_learning = (sampling.replay, target.target, error.error, step.step)
        self._waiting: list[Callable[[Update], Slide]] = [partial(make, agent, play) for make in on_learning]

    def slide(self, index: int) -> Slide | None:
        if self._waiting and self.update.done() and not self.update.exception():
            self._slides += [make(self.update.result()) for make in self._waiting]
            self._waiting = []
        return self._slides[index] if index < len(self._slides) else None


def reasons(slide: Slide, pen: Pen, width: int) -> list[Line]:
    return [
        *pen.labelled(Segment("Why         ", look.GREEN + look.STRONG), slide.reason.why, width),
        *pen.labelled(Segment("Without it  ", look.ORANGE + look.STRONG), slide.reason.without, width),
    ]


def arithmetic(slide: Slide, pen: Pen, width: int) -> list[Line]:
    lines = pen.paragraph(slide.formula, width, look.STRONG)
    indent = max(len(pen.spell(entry.symbol)) for entry in slide.entries)
    for symbol, meaning, typed, result in slide.entries:
        value, style = pen.spell(typed), MARKED if result else look.TEXT
        label = Segment(f"{pen.spell(symbol):{indent}} " if indent else "", MARKED if result else look.BLUE)
        *upper, last = pen.labelled(label, meaning, width - len(value) - 1, style if result else look.QUIET)
        lines += [*upper, [*last, Segment(value.rjust(width - Segment.get_line_length(last)), style)]]
    return lines


def remarks(slide: Slide, pen: Pen, width: int) -> list[Line]:
    """With an empty line before each."""
    return [line for remark in slide.remarks for line in ([], *pen.paragraph(remark, width))]
