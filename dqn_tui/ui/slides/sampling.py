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
from dqn_tui.ui.slides.slide import Entry, Figure, Slide, number

_STRIP_ROWS = 3
_AGE_ENDS = ("oldest", "newest")


def ablation(game: str, column: int, what: str) -> str:
    """The paper's scores with and without a piece, on this game if it has that."""
    game = game if game in scores.ablation() else "Breakout"
    full, ablated = (units.score(scores.ablation()[game][i]) for i in (0, column))
    return f"In the paper's ablation, {game} scored {full} with {what} and {ablated} without."


def _ages(batch: Minibatch) -> list[int]:
    return list(batch.replay_size - 1 - batch.positions)


def _samples(
    batch: Minibatch, names: tuple[str, ...], symbol: str, pen: Pen, width: int, height: int
) -> list[Line]:
    """Where in the replay they lie, above a table of the first few."""
    drawn = np.bincount(batch.positions, minlength=batch.replay_size).clip(max=1)
    strip = Columns(drawn, _AGE_ENDS, int(batch.positions[0]))(pen, width, _STRIP_ROWS)
    strip = [[Segment(" " * len(line[0].text), look.TEXT), *line[1:]] for line in strip]  # no y axis
    rows = [("age", "a", symbol, "w" if batch.priorities is not None else "")]
    for i, age in enumerate(_ages(batch)[: height - _STRIP_ROWS - 2]):
        weight = "" if batch.priorities is None else f"{batch.weights[i]:.2f}"
        rows.append((f"{age:,}", names[batch.actions[i]], f"{batch.returns[i]:.2f}", weight))
    styles = (look.QUIET, MARKED, *[look.TEXT] * len(rows))
    table = [
        [Segment(f" {'>' if style is MARKED else ' '}{text}", style)]
        for text, style in zip(units.table(rows, "><>>"), styles, strict=False)
    ]
    return [*strip, [], *table]


def _note(agent: Provenance, batch: Minibatch) -> str:
    if not agent.read_transitions:
        equal = "" if batch.priorities is None else ", of equal priority"
        return f"Made up: a replay of {batch.replay_size:,} transitions that were played just now{equal}."
    if agent.settings.replay and agent.read_transitions < agent.stored_transitions:
        read, stored = units.count(agent.read_transitions), units.count(agent.stored_transitions)
        return (
            f"Only the newest {read} of the run's {stored} transitions were read." if read != stored else ""
        )
    return ""


def replay(agent: Provenance, play: Play, update: Update) -> Slide:
    settings, batch = agent.settings, update.minibatch
    why = "Each transition goes into a memory D, and each update learns from a few drawn at random from all of it."
    without = (
        "Steps in a row are nearly alike, so the network would fit the last few seconds and forget the rest."
    )
    formula, remarks = (
        "P(j) = 1 / size of D",
        ["Ours was put first, so that we can follow it. The others were drawn."],
    )
    entries = [
        Entry("N", "most that D holds", f"{settings.replay_capacity:,}"),
        Entry("D", "drawn from here", f"{batch.replay_size:,}"),
        Entry("", "steps between updates", f"{settings.update_period_steps:,}"),
    ]
    symbol = "R" if settings.return_steps > 1 else "r"
    labels = [f"age {units.count(age)}" for age in _ages(batch)]
    figures = [
        Figure(
            "Samples from D", partial(_samples, batch, play.action_names, symbol), "age is in transitions"
        ),
        Figure(
            "The minibatch",
            partial(pictures.thumbnails, batch.screens, ["ours", *labels[1:]]),
            "the first few",
            share=1.8,
        ),
    ]
    if not settings.replay:
        why = "This is the ablation without a replay: each update learns from the newest steps, once and in order."
        without = "With no memory to draw from, the network fits the last few seconds and forgets the rest."
        formula, entries = "the newest steps, in order", entries[2:]
        remarks = [
            "Here they are ours and those after it. The trainer's come from the games that it plays side by side."
        ]
        remarks = remarks if settings.envs > 1 else ["Here they are ours and those after it."]
    elif batch.priorities is not None:
        why = "Each transition goes into a memory D, and those whose error was large are drawn from it more often."
        formula = f"P(j) = p / Σ p, with p = |error|^{settings.priority_exponent:g}"
        odds = batch.priorities[batch.positions[0]] / batch.priorities.mean()
        entries += [
            Entry("", "our odds, to the average", f"{odds:.3g}×"),
            Entry("w", "weight of our loss", number(batch.weights[0])),
        ]
        remarks.append(
            "A new transition has the highest priority so far. A weight w below 1 makes up for being drawn often."
        )
        if agent.read_transitions:
            plot = Columns(batch.priorities, _AGE_ENDS, int(batch.positions[0]))
            figures.append(Figure("Priorities p", plot, "the highest of each stretch"))
    if steps := agent.sequence_steps:
        remarks.insert(1, f"A sample is {steps} steps in a row, learned from a hidden state of zero.")
    return Slide(
        why=why,
        without=without,
        formula=formula,
        entries=[*entries, Entry("B", "samples in the minibatch", f"{settings.batch_size:,}", result=True)],
        remarks=[*remarks, ablation(settings.game, 2, "a replay")],
        figures=figures,
        note=_note(agent, batch),
    )
