"""The pages on the target, the error and the gradient step."""

import math

import numpy as np

from dqn_tui.text import units
from dqn_tui.trainer.explain.records import Floats, Play, Provenance, Update
from dqn_tui.ui import look
from dqn_tui.ui.slides.acting import SPANNED, q_bars
from dqn_tui.ui.slides.pen import raised
from dqn_tui.ui.slides.plots import Bars, Columns, Stacked
from dqn_tui.ui.slides.sampling import ablation
from dqn_tui.ui.slides.slide import Entry, Figure, Slide, number, plural

_CURVE_POINTS = 201


def _distribution(agent: Provenance, update: Update, outputs: Floats, heading: str = "") -> Columns:
    """A prediction or a target of several numbers. The two are on one scale."""
    both, support = np.concatenate([update.prediction, update.target.outputs]), update.target.support
    style = look.GREEN if outputs is update.target.outputs else look.BLUE
    if support is not None:
        ends = (f"return {support[0]:g}", f"{support[-1]:g}")
    elif agent.architecture.head == "iqn":
        outputs, ends = np.sort(outputs), ("lowest quantile", "highest")
    else:
        ends = ("first output", "last")
    return Columns(
        outputs, ends, heading=heading, span=(both.min(), both.max()), style=style, style_below=style
    )


def target(agent: Provenance, play: Play, update: Update) -> Slide:
    settings, batch, found = agent.settings, update.minibatch, update.target
    n, discount, y = batch.steps_to_next, float(batch.discounts[0]), float(update.targets[0])
    frozen, reward = "θ⁻" if settings.target_network else "θ", "R" if settings.return_steps > 1 else "r"
    chosen = int(found.choosing_q_values.argmax())
    why = (
        "The target is the reward plus the next state's value, as judged by θ⁻, a frozen copy of the network."
    )
    without = "Each step would move the target along with the prediction, and the two can chase each other without bound."
    if not settings.target_network:
        why = "The target is the reward plus the next state's value, which in this ablation the network itself judges."
        without = "With no frozen copy, each step moves the target too, and the two can chase each other without bound."

    remarks = []
    value, meaning = f"max Q(φ′, a′; {frozen})", f"value of {play.action_names[chosen]}"
    figures = [
        Figure("The next state φ′", batch.next_screen, f"{plural(n, 'step')} later", only="large"),
        Figure(
            f"Q(φ′, a′; {frozen})",
            q_bars(play, found.next_q_values, None if settings.soft_target else chosen),
            SPANNED,
        ),
    ]
    if settings.double_q:
        value = f"Q(φ′, a*; {frozen})"
        figures.append(
            Figure("Q(φ′, a′; θ) picks a*", q_bars(play, found.choosing_q_values, chosen), SPANNED)
        )
        remarks.append(
            "Double Q: θ picks a* and θ⁻ values it, since one network's highest estimate runs high."
        )
    if settings.soft_target:
        value, meaning = f"V(φ′; {frozen})", "soft value of φ′"
        remarks.append(
            "V is a soft maximum: the Q-values weighed by their softmax π, plus a little for its entropy."
        )
    entries = [
        Entry(
            reward,
            f"rewards of {plural(n, 'step')}" if reward == "R" else "the reward",
            number(batch.returns[0]),
        )
    ]
    if reward == "R":
        remarks.insert(
            0,
            f"R sums up to {settings.return_steps} discounted rewards, so news travels back faster. φ′ follows the last.",
        )
    if settings.munchausen:
        entries.append(Entry("m", "Munchausen's bonus", number(found.bonus)))
        remarks.append(
            f"m = {settings.munchausen:g}·τ·log π(a) is near 0 for an action that the agent favours, and penalises others."
        )
    entries += [
        Entry(
            f"γ{raised(n)}",
            "the discount" if discount or not settings.discount else "0, as a life or game ends",
            number(discount),
        ),
        Entry("V" if settings.soft_target else "Q′", meaning, number(found.next_value)),
    ]
    rest = y - (float(batch.returns[0]) + found.bonus + discount * found.next_value)
    if abs(rest) > 1e-4 * max(1, abs(y)):
        entries.append(
            Entry(
                "",
                "the head's own rule" if found.support is None else "cut off at the last atom",
                number(rest, True),
            )
        )
    if len(found.outputs) > 1:
        figures.append(Figure("The target y", _distribution(agent, update, found.outputs)))
        if found.support is not None or agent.architecture.head == "iqn":
            remarks.append(
                "The whole distribution at φ′ is shrunk by the discount and shifted by the reward."
            )
    if settings.target_network:
        period = settings.target_period_steps
        since = (
            f", last about {units.count(agent.step % period)} steps ago"
            if agent.from_checkpoint and agent.step >= period
            else ""
        )
        remarks.append(f"θ is copied to θ⁻ every {period:,} steps{since}.")
    if settings.munchausen or settings.double_q or settings.soft_target or reward == "R":
        remarks.append("The paper's is y = r + γ·max Q(φ′, a′; θ⁻).")
    copied = settings.target_network and not agent.from_checkpoint
    return Slide(
        why=why,
        without=without,
        formula=f"y = {reward}{' + m' if settings.munchausen else ''} + γ{raised(n)}·{value}",
        entries=[
            *entries,
            Entry(
                "y", "the target's mean" if len(found.outputs) > 1 else "the target", number(y), result=True
            ),
        ],
        remarks=[*remarks, ablation(settings.game, 1, "a frozen copy")],
        figures=figures,
        note="Made up: the frozen network equals the online one, as just after a copy." if copied else "",
    )


def _clipping(error: float, clip: float) -> Figure:
    reach = max(3 * clip, 1.1 * abs(error)) if math.isfinite(error) else 3 * clip
    errors = np.linspace(-reach, reach, _CURVE_POINTS)
    ours = int(np.abs(errors - error).argmin())
    errors[ours] = error
    plot = Columns(errors.clip(-clip, clip), (f"δ = {-reach:.3g}", f"{reach:.3g}"), ours)
    return Figure("The pull of each size of error", plot, "^ is ours")


def error(agent: Provenance, play: Play, update: Update) -> Slide:
    head, clip = agent.architecture.head, update.error_clip
    y, q, ours = float(update.targets[0]), float(update.q_values[0]), float(update.errors[0])
    mean = "'s mean" if len(update.prediction) > 1 else ""
    entries = [Entry("y", f"the target{mean}", number(y)), Entry("Q", f"the prediction{mean}", number(q))]
    errors = Columns(update.errors, ("ours", f"sample {len(update.errors):,}"), 0)
    figures, remarks = [Figure("The minibatch's errors", errors)], []
    if head == "scalar" and clip:
        why = f"The TD error δ says how far the prediction is from its target, and is clipped to ±{clip:g} before it pulls on θ."
        without = (
            "One surprising transition could outweigh the whole minibatch, and throw the weights far off."
        )
        formula = "δ = y − Q(φ, a; θ)"
        entries += [
            Entry("δ", "the TD error", number(ours, True), result=True),
            Entry("", f"clipped to ±{clip:g}", number(min(clip, max(-clip, ours)), True), result=True),
        ]
        clipped = int((np.abs(update.errors) > clip).sum())
        errors = Columns(update.errors, errors.ends, 0, levels=(-clip, clip))
        figures = [
            Figure("The minibatch's δ", errors, f"{clipped} of {len(update.errors):,} clipped"),
            _clipping(ours, clip),
        ]
        remarks.append(f"Clipping δ is Huber's loss: δ²/2 within ±{clip:g}, and a straight line beyond.")
    elif head == "categorical":
        why = (
            "The error is the KL divergence, which says how unlike its target the predicted distribution is."
        )
        without = "Learning only the mean, it could not tell a sure prize from a gamble, and would have less to learn from."
        formula = "L = KL(y ‖ prediction)"
        entries.append(Entry("", "gap between the means", number(y - q, True)))
        remarks.append("Nothing is clipped: the pull on each atom is a difference of two probabilities.")
    elif head == "iqn":
        why = "Each predicted quantile τ is pulled up by targets above it with weight τ, and down by the rest with 1 − τ."
        without = "With equal pulls every quantile would settle in the middle, and the spread of returns would be lost."
        formula = "L = Σ |τ − (δ < 0)|·Huber(δ)"
        entries.append(Entry("", "sum of the quantiles' |δ|", number(ours)))
        remarks.append("There is a δ for each pair of quantiles, and Huber's loss clips its pull to ±1.")
    else:
        why = (
            f"The head {head}, a plug-in, measures by its own loss how far the prediction is from its target."
        )
        without = "With no loss there is no gradient, and so nothing to tell the weights which way to go."
        formula = f"L = {head}.loss(prediction, y)"
        entries.append(Entry("", "the head's error", number(ours)))
    if len(update.prediction) > 1:
        pair = Stacked(
            _distribution(agent, update, update.prediction, "predicted"),
            _distribution(agent, update, update.target.outputs, "target"),
        )
        figures.insert(0, Figure(f"The return of {play.action_names[play.action]}", pair))
    weighted = update.new_priority is not None or agent.sequence_steps
    entries += [
        Entry("L", "our loss", number(update.losses[0]), result=head != "scalar"),
        Entry("", "weighted mean of all" if weighted else "mean of the minibatch", number(update.loss)),
        *(
            []
            if update.new_priority is None
            else [Entry("p", "our new priority", number(update.new_priority))]
        ),
    ]
    if not math.isclose(q, play.q_values[play.action], rel_tol=1e-4, abs_tol=1e-5):
        causes = {
            "new noise": agent.architecture.noisy,
            "new τ": head == "iqn",
            "a hidden state of zero": agent.sequence_steps,
        }
        cause = " and ".join(words for words, true in causes.items() if true) or "training mode"
        remarks.append(f"Q is not quite that of page 4, as this pass has {cause}.")
    return Slide(why, without, formula, entries, remarks, figures)


def step(agent: Provenance, play: Play, update: Update) -> Slide:
    settings, batch, a = agent.settings, update.minibatch, play.action
    before, after = update.q_before[0], update.q_after[0]
    count = len(update.q_before)
    taken = (np.arange(count), batch.actions[:count])
    targets = update.targets[:: max(1, agent.sequence_steps)][:count]
    towards = (update.q_after - update.q_before)[taken] * np.sign(targets - update.q_before[taken])
    gap, change = float(targets[0] - before[a]), float(after[a] - before[a])

    if not change or not gap:
        outcome = (
            "Our Q stayed where it was."
            if not change
            else "Our Q was on its target, and the other samples moved it."
        )
    elif change / gap < 0:
        outcome = "Our Q moved away from its target. That happens: the other samples" + (
            ", and Adam's momentum, pull too."
            if settings.optimiser == "adam" and agent.from_checkpoint
            else " pull too."
        )
    else:
        outcome = (
            f"Our Q moved {100 * change / gap:,.{0 if change / gap > 0.1 else 1}f}% of the way to its target."
        )
    remarks = [outcome, "The other actions' values move too, since they share the weights."]
    if agent.architecture.noisy or agent.architecture.head == "iqn":
        remarks.append(
            "Before and after are without noise"
            + (", at the same τ." if agent.architecture.head == "iqn" else ".")
        )
    if settings.optimiser == "adam":
        formula = "θ ← θ − α·m / (√v + ε)"
        remarks.append("Adam: m and v are running means of the gradient and of its square.")
    else:
        formula = "θ ← θ − α·∇L / √(variance + ε)"
        remarks.append("RMSProp: each weight's gradient is divided by how much it has varied of late.")
    limit = settings.max_gradient_norm
    norm = (
        f"gradient's norm, cut to {limit:g}"
        if limit and update.gradient_norm > limit
        else "the gradient's norm"
    )

    changes = (after - before).tolist()
    largest = max(map(abs, changes))
    words = [
        f"{old:7.4g} {new:7.4g} {number(moved, True):>8}"
        if max(abs(old), abs(new)) >= 100
        else f"{old:7.4f} {new:7.4f} {number(moved, True):>8}"
        for old, new, moved in zip(before, after, changes, strict=True)
    ]
    table = Bars(
        play.action_names,
        [abs(moved) / (largest or 1) for moved in changes],
        words,
        a,
        True,
        " before   after   change",
    )
    layers, sizes = zip(*update.weight_changes.items(), strict=True)
    others = Columns(towards, ("ours", f"sample {count}"), 0, style=look.GREEN, style_below=look.RED)
    note = f"Made up: a new optimiser, which took the gradients' size from {plural(update.trial_minibatches, 'trial')}."
    return Slide(
        why="One small step down the gradient brings the minibatch's predictions a little nearer to their targets.",
        without="The targets are themselves guesses, so a long step would trust them too much and undo what was learned.",
        formula=formula,
        entries=[
            Entry("α", "the learning rate", f"{update.rate:.3g}"),
            Entry("", norm, number(update.gradient_norm)),
            Entry("y", "the target", number(targets[0])),
            Entry("Q", "before the step", number(before[a])),
            Entry("Q", "after it", number(after[a]), result=True),
        ],
        remarks=remarks,
        figures=[
            Figure("Q(φ, a; θ)", table, "> is the action taken", share=1.2),
            Figure(
                "Moves towards each target", others, f"{int((towards > 0).sum())} of {count} moved towards"
            ),
            Figure(
                "How far the weights moved",
                Bars(layers, sizes, [f"{size:.1e}" for size in sizes], None, True),
                "root mean square",
            ),
        ],
        note=note
        if update.trial_minibatches
        else "The run is in its warm-up, so its trainer would not update yet."
        if agent.warming_up
        else "",
    )
