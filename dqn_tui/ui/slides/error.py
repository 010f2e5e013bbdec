"""The page on the error and the loss."""

import math

import numpy as np

from dqn_tui.trainer.explain.records import Play, Provenance, Update
from dqn_tui.ui.slides.plots import Columns, Stacked
from dqn_tui.ui.slides.slide import Entry, Figure, Slide, number, part_file, reason
from dqn_tui.ui.slides.target import distribution

_CURVE_POINTS = 201


def _clipping(error: float, clip: float) -> Figure:
    reach = max(3 * clip, 1.1 * abs(error))
    errors = np.linspace(-reach, reach, _CURVE_POINTS)
    ours = int(np.abs(errors - error).argmin())
    errors[ours] = error
    plot = Columns(errors.clip(-clip, clip), (f"δ = {-reach:.3g}", f"{reach:.3g}"), ours)
    return Figure("How hard each δ pulls", plot, "^ is ours")


def _why_q_differs(agent: Provenance) -> str:
    causes = {
        "new noise": agent.architecture.noisy,
        "new τ": agent.architecture.head == "iqn",
        "a hidden state of zero": agent.sequence_steps,
    }
    cause = " and ".join(words for words, true in causes.items() if true)
    return (
        f"Q is not quite that of page 4, as this pass {f'has {cause}' if cause else 'is in training mode'}."
    )


def error(agent: Provenance, play: Play, update: Update) -> Slide:
    head, clip, count = agent.architecture.head, update.error_clip, len(update.errors)
    y, q, ours = float(update.targets[0]), float(update.q_values[0]), float(update.errors[0])
    several, ends = len(update.prediction) > 1, ("ours", f"all {count:,}")
    mean = "'s mean" if several else ""
    entries = [Entry("y", f"the target{mean}", number(y)), Entry("Q", f"the prediction{mean}", number(q))]
    kind, figures = head, [Figure("The minibatch's errors", Columns(update.errors, ends, 0))]
    if head == "scalar" and clip:
        formula = "δ = y − Q(φ, a; θ)"
        entries += [
            Entry("δ", "the TD error", number(ours, signed=True), result=True),
            Entry("", f"clipped to ±{clip:g}", number(min(clip, max(-clip, ours)), signed=True), result=True),
        ]
        clipped = f"{np.count_nonzero(np.abs(update.errors) > clip)} of {count:,} are clipped"
        errors = Columns(update.errors, ends, 0, levels=(-clip, clip))
        figures = [Figure("The minibatch's δ", errors, clipped), _clipping(ours, clip)]
        remarks = [f"Clipping δ is Huber's loss: δ·δ/2 within ±{clip:g}, and a straight line beyond."]
        if ours:
            went, way = ("better", "up") if ours > 0 else ("worse", "down")
            remarks.insert(0, f"Our transition went {went} than predicted, so δ pulls Q {way}.")
    elif head == "categorical":
        formula = "L = KL(y ‖ prediction)"
        entries.append(Entry("", "gap between the means", number(y - q, signed=True)))
        remarks = ["Nothing is clipped: the pull on each atom is a difference of two probabilities."]
    elif head == "iqn":
        formula = "L = Σ |τ − (δ < 0)|·Huber(δ)"
        entries.append(Entry("", "the error, Σ |δ|", number(ours)))
        remarks = ["Each pair of quantiles has a δ, whose pull is clipped to ±1. Sums are averaged over y's."]
    else:
        kind, formula, remarks = "plugin", f"L = {head}.loss(prediction, y)", []
        entries.append(Entry("", "the head's error", number(ours)))

    weighted = update.new_priority is not None or agent.sequence_steps
    entries += [
        Entry("L", "our loss", number(update.losses[0]), result=head != "scalar"),
        Entry("", "weighted mean of all" if weighted else "mean of all", number(update.loss)),
        *(
            []
            if update.new_priority is None
            else [Entry("p", "our new priority", number(update.new_priority))]
        ),
    ]
    if several:
        predicted = distribution(agent, update, update.prediction, "predicted")
        pair = Stacked(predicted, distribution(agent, update, update.target.outputs, "target"))
        figures.insert(0, Figure(f"The return of {play.action_names[play.action]}", pair))
    if not math.isclose(q, play.q_values[play.action], rel_tol=1e-4, abs_tol=1e-5):
        remarks.append(_why_q_differs(agent))
    words = reason("error", kind, clip=clip, name=head)
    return Slide(words, part_file("head", head), formula, entries, remarks, figures)
