"""The page on the target."""

import numpy as np

from dqn_tui.trainer.explain.records import Floats, Play, Provenance, Update
from dqn_tui.ui import look
from dqn_tui.ui.slides.acting import q_figure
from dqn_tui.ui.slides.pen import raised
from dqn_tui.ui.slides.plots import Bars, Columns
from dqn_tui.ui.slides.sampling import ablation
from dqn_tui.ui.slides.slide import Entry, Figure, Slide, number, plural, reason

_MOST_REWARDS = 5  # that are drawn one by one
_ROUNDING = 1e-4


def distribution(agent: Provenance, update: Update, outputs: Floats, heading: str = "") -> Columns:
    """A prediction or a target of several numbers. The two are on one scale."""
    both, support = np.concatenate([update.prediction, update.target.outputs]), update.target.support
    style = look.GREEN if outputs is update.target.outputs else look.BLUE
    if support is not None:
        ends = (f"return {support[0]:g}", f"{support[-1]:g}")
    elif agent.architecture.head == "iqn":
        outputs, ends = np.sort(outputs), ("lowest quantile", "highest")
    else:
        ends = ("first output", "last")
    span = (float(both.min()), float(both.max()))
    return Columns(outputs, ends, heading=heading, span=span, style=style, style_below=style)


def _terms(agent: Provenance, play: Play, update: Update, value_symbol: str) -> dict[str, float]:
    """What the target is the sum of. The last is what the head has done that the usual rule does not."""
    settings, batch, n = agent.settings, update.minibatch, update.minibatch.steps_to_next
    rewards = play.learning_rewards[play.game_step :][:n].tolist()
    terms = {"R": float(batch.returns[0])}
    if len(rewards) == n <= _MOST_REWARDS:
        terms = {f"γ{raised(k)}·r{k}" if k else "r": settings.discount**k * r for k, r in enumerate(rewards)}
    if settings.munchausen:
        terms["b"] = update.target.bonus
    terms[f"γ{raised(n)}·{value_symbol}"] = float(batch.discounts[0]) * update.target.next_value
    y = float(update.targets[0])
    rest = y - sum(terms.values())
    return terms | ({"rest": rest} if abs(rest) > _ROUNDING * max(1, abs(y)) else {})


def _remarks(agent: Provenance, update: Update) -> list[str]:
    settings, period = agent.settings, agent.settings.target_period_steps
    remarks = []
    if (n := settings.return_steps) > 1:
        remarks.append(
            f"R sums up to {n} discounted rewards, so news travels back faster. φ′ follows the last."
        )
    if settings.double_q:
        remarks.append("Double Q: θ picks a* and θ⁻ values it, as one network's highest estimate runs high.")
    if weight := settings.munchausen:
        remarks.append(
            f"b is near 0 for an action that the agent favours, and as low as −{weight:g} for others."
        )
    if settings.soft_target:
        remarks.append("V is a soft maximum: the Q-values weighed by their softmax, plus a little entropy.")
    if update.target.support is not None or agent.architecture.head == "iqn":
        remarks.append("The whole distribution at φ′ is shrunk by the discount, and shifted by the reward.")
    remarks += ["The paper's target is just r + γ·max Q(φ′, a′; θ⁻)."] if remarks else []
    if settings.target_network:
        due = f", and next in {period - agent.step % period:,}" if agent.from_checkpoint else ""
        remarks.append(f"θ is copied to θ⁻ every C = {period:,} steps{due}.")
    return [*remarks, ablation(settings.game, 1, "a frozen copy")]


def target(agent: Provenance, play: Play, update: Update) -> Slide:
    settings, batch, found = agent.settings, update.minibatch, update.target
    n, y, chosen = batch.steps_to_next, float(update.targets[0]), int(found.choosing_q_values.argmax())
    weights, gamma = "θ⁻" if settings.target_network else "θ", f"γ{raised(n)}"

    value = Entry("Q′", f"value of {play.action_names[chosen]}", number(found.next_value))
    rule = f"Q(φ′, a*; {weights})" if settings.double_q else f"max Q(φ′, a′; {weights})"
    if settings.soft_target:
        value, rule = value._replace(symbol="V", meaning="soft value of φ′"), f"V(φ′; {weights})"
    earned = Entry("r", "the reward", number(batch.returns[0]))
    if settings.return_steps > 1:
        earned = earned._replace(symbol="R", meaning=f"rewards of {plural(n, 'step')}")
    ended = settings.discount and not batch.discounts[0]
    entries = [
        earned,
        *([Entry("b", "Munchausen's bonus", number(found.bonus))] if settings.munchausen else []),
        Entry(gamma, "0, as the episode ends" if ended else "the discount", number(batch.discounts[0])),
        value,
    ]
    terms = _terms(agent, play, update, value.symbol)
    if "rest" in terms:
        cause = "the head's own rule" if found.support is None else "cut at the last atom"
        entries.append(Entry("", cause, number(terms["rest"], signed=True)))
    several = len(found.outputs) > 1
    entries.append(Entry("y", "the target's mean" if several else "the target", number(y), result=True))

    marked, terms = None if settings.soft_target else chosen, terms | {"y": y}
    parts = Bars([*terms], [*map(abs, terms.values())], [*map(number, terms.values())], len(terms) - 1, True)
    figures = [
        Figure("The next state φ′", batch.next_screen, f"{plural(n, 'step')} later", only="large"),
        *(
            [q_figure("Q(φ′, a′; θ) picks a*", play, found.choosing_q_values, chosen)]
            if settings.double_q
            else []
        ),
        q_figure(f"Q(φ′, a′; {weights})", play, found.next_q_values, marked),
        Figure("What y adds up", parts),
        *([Figure("The whole target", distribution(agent, update, found.outputs))] if several else []),
    ]
    copied = settings.target_network and "target" in agent.made_up
    return Slide(
        reason("target", "frozen" if settings.target_network else "online"),
        code="dqn/update.py",
        formula=f"y = {earned.symbol}{' + b' if settings.munchausen else ''} + {gamma}·{rule}",
        entries=entries,
        remarks=_remarks(agent, update),
        figures=figures,
        note="Made up: the frozen network equals the online one, as just after a copy." if copied else "",
    )
