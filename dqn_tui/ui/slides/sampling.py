"""The page on the replay and the minibatch."""

from functools import partial

import numpy as np
from rich.segment import Segment

from dqn_tui.atari import scores
from dqn_tui.text import units
from dqn_tui.trainer.explain.records import Minibatch, Play, Provenance, Update
from dqn_tui.ui import look
from dqn_tui.ui.canvas import Line
from dqn_tui.ui.slides import pictures
from dqn_tui.ui.slides.pen import Pen
from dqn_tui.ui.slides.plots import MARKED, Columns
from dqn_tui.ui.slides.slide import Entry, Figure, Slide, number, reason

_STRIP_ROWS = 3
_AGE_ENDS = ("oldest", "newest")


def ablation(game: str, column: int, piece: str) -> str:
    """The paper's scores with and without a piece, on this game if it has that."""
    game = game if game in scores.ablation() else "Breakout"
    full, ablated = (units.score(scores.ablation()[game][i]) for i in (0, column))
    return f"In the paper's ablation, {game} scored {full} with {piece} and {ablated} without."


def _samples(batch: Minibatch, rows: list[list[str]], pen: Pen, width: int, height: int) -> list[Line]:
    """Where in the replay they lie, above a table of the first few."""
    drawn = np.bincount(batch.positions, minlength=batch.replay_size).clip(max=1)
    strip = Columns(drawn, _AGE_ENDS, int(batch.positions[0]))(pen, width + 2, _STRIP_ROWS)
    heading, ours, *others = units.table(rows[: height - _STRIP_ROWS - 1], "><>>")
    table = [
        (f"  {heading}", look.QUIET),
        (f" >{ours}", MARKED),
        *((f"  {row}", look.TEXT) for row in others),
    ]
    without_axis = [[Segment(" ", look.TEXT), *[*Segment.divide(line, [3, width + 2])][1]] for line in strip]
    return [*without_axis, [], *([Segment(*row)] for row in table)]


def _figures(agent: Provenance, play: Play, batch: Minibatch) -> list[Figure]:
    ages, weighted = batch.replay_size - 1 - batch.positions, batch.priorities is not None
    rows = [["age", "a", "R" if agent.settings.return_steps > 1 else "r", "w" if weighted else ""]]
    for age, action, earned, weight in zip(ages, batch.actions, batch.returns, batch.weights, strict=True):
        rows.append(
            [f"{age:,}", play.action_names[action], f"{earned:.2f}", f"{weight:.2f}" if weighted else ""]
        )
    labels = ["ours", *(f"age {units.count(age)}" for age in ages[1:])]
    figures = [
        Figure("The samples", partial(_samples, batch, rows), "age is in transitions", share=1.3),
        Figure(
            "Their screens", partial(pictures.thumbnails, batch.screens, labels), "the first few", share=2
        ),
    ]
    if batch.priorities is not None and np.ptp(batch.priorities):
        plot = Columns(np.sort(batch.priorities), ("lowest", "highest"), batch.replay_size - 1)
        figures.append(Figure("The priorities p", plot, "all of D, sorted; ^ is ours"))
    return figures


def _note(agent: Provenance, batch: Minibatch) -> str:
    if not agent.read_transitions:
        equal = "" if batch.priorities is None else ", all of one priority"
        return f"Made up: a replay of {batch.replay_size:,} transitions, played just now{equal}."
    if agent.read_transitions < agent.stored_transitions:
        read, stored = agent.read_transitions, agent.stored_transitions
        return f"Only the newest {read:,} of the run's {stored:,} transitions were read."
    return ""


def replay(agent: Provenance, play: Play, update: Update) -> Slide:
    settings, batch = agent.settings, update.minibatch
    kind, formula = "uniform", "P(j) = 1 / size of D"
    remarks = ["Ours was put first, so that we can follow it. The others were drawn."]
    entries = [
        Entry("N", "most that D holds", f"{settings.replay_capacity:,}"),
        Entry("D", "what it holds here", f"{batch.replay_size:,}"),
        Entry("", "steps between updates", f"{settings.update_period_steps:,}"),
    ]
    if steps := agent.sequence_steps:
        remarks.append(
            f"A sample is {steps} steps in a row, learned from a hidden state of zero. Ours leads its own."
        )
    if not settings.replay:
        kind, formula, entries = "none", "the newest steps, in order", entries[2:]
        remarks = ["Here they are ours and those after it."]
        if settings.envs > 1:
            remarks.append(f"The trainer's are from its {settings.envs} games, which go side by side.")
    elif batch.priorities is not None:
        kind, formula = "prioritised", f"P(j) = p / Σ p, p = |error|^{settings.priority_exponent:g}"
        odds = batch.priorities[batch.positions[0]] / batch.priorities.mean()
        entries += [
            Entry("P", "our odds, over the mean", f"{odds:.3g}"),
            Entry("w", "weight of our loss", number(batch.weights[0])),
        ]
        remarks.append("A new transition gets the highest p so far. A low w makes up for being drawn often.")
    return Slide(
        reason("replay", kind),
        code="dqn/replay.py",
        formula=formula,
        entries=[*entries, Entry("B", "samples in the minibatch", f"{settings.batch_size:,}", result=True)],
        remarks=[*remarks, ablation(settings.game, 2, "a replay")],
        figures=_figures(agent, play, batch),
        note=_note(agent, batch) if settings.replay else "",
    )
