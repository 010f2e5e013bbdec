"""The page on the gradient step."""

import numpy as np

from dqn_tui.trainer.explain.records import Play, Provenance, Update
from dqn_tui.ui import look
from dqn_tui.ui.slides.plots import Bars, Columns
from dqn_tui.ui.slides.slide import Entry, Figure, Slide, number, reason


def _outcome(gap: float, change: float, momentum: bool) -> str:
    if not change:
        return "Our Q stayed where it was."
    if not gap or change / gap < 0:
        pulls = "the other samples, and Adam's memory of earlier steps," if momentum else "the other samples"
        return f"Our Q moved away from its target. That happens: {pulls} pull too."
    if (share := change / gap) > 1:
        return "Our Q moved past its target. That happens: the other samples pull too."
    return f"Our Q moved {share:.{0 if share > 0.1 else 1}%} of the way to its target."


def _before_and_after(play: Play, update: Update) -> Figure:
    before, after = update.q_before[0], update.q_after[0]
    form = "7.4f" if np.abs([before, after]).max() < 10 else "7.4g"
    words = [
        f"{old:{form}} {new:{form}} {number(new - old, signed=True):>8}"
        for old, new in zip(before, after, strict=True)
    ]
    sizes = np.abs(after - before).tolist()
    table = Bars(play.action_names, sizes, words, play.action, True, "before   after   change")
    return Figure("Q(φ, a; θ)", table, "> is the action taken", share=1.3)


def _note(agent: Provenance, update: Update) -> str:
    if trials := update.trial_minibatches:
        minibatches = "1 minibatch" if trials == 1 else f"{trials} minibatches"
        return f"Made up: a new optimiser, which took the gradients' size from {minibatches}."
    return "The run is in its warm-up, so its trainer would not update yet." if agent.warming_up else ""


def step(agent: Provenance, play: Play, update: Update) -> Slide:
    settings, count, adam = agent.settings, len(update.q_before), agent.settings.optimiser == "adam"
    taken = (np.arange(count), update.minibatch.actions[:count])
    before, after = update.q_before[taken], update.q_after[taken]
    targets = update.targets[:: max(1, agent.sequence_steps)][:count]
    towards = (after - before) * np.sign(targets - before)

    remarks = [
        _outcome(
            float(targets[0] - before[0]), float(after[0] - before[0]), adam and not update.trial_minibatches
        ),
        "Adam: means are over recent steps, for each weight."
        if adam
        else "RMSProp: the variance is over recent steps, for each weight.",
    ]
    if agent.architecture.network != "linear":
        remarks.append("The other actions share most of the weights, so their values move too.")
    iqn = agent.architecture.head == "iqn"
    if same := [*(["no noise"] if agent.architecture.noisy else []), *(["the same τ"] if iqn else [])]:
        remarks.append(f"Before and after are taken with {' and '.join(same)}.")
    limit = settings.max_gradient_norm
    norm = f"its norm, cut to {limit:g}" if 0 < limit < update.gradient_norm else "the gradient's norm"

    moves = Columns(towards, ("ours", f"first {count}"), 0, style=look.GREEN, style_below=look.RED)
    sizes = [*update.weight_changes.values()]
    layers = Bars([*update.weight_changes], sizes, [f"{size:.1e}" for size in sizes], from_zero=True)
    return Slide(
        reason("step"),
        code="dqn/optimiser.py",
        formula="θ ← θ − α·mean g / (√mean g² + c)" if adam else "θ ← θ − α·g / √(variance g + c)",
        entries=[
            Entry("α", "the learning rate", f"{update.rate:.3g}"),
            Entry("g", norm, number(update.gradient_norm)),
            Entry(
                "c",
                "the optimiser's epsilon",
                f"{settings.adam_epsilon if adam else settings.rmsprop_epsilon:.2g}",
            ),
            Entry("y", "the target", number(targets[0])),
            Entry("Q", "before the step", number(before[0])),
            Entry("Q", "after it", number(after[0]), result=True),
        ],
        remarks=remarks,
        figures=[
            _before_and_after(play, update),
            Figure(
                "Each Q's move to its y", moves, f"{np.count_nonzero(towards > 0)} of {count} went towards it"
            ),
            Figure("How far the weights moved", layers, "root mean square"),
        ],
        note=_note(agent, update),
    )
