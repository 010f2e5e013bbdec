"""The pages on choosing an action, and on the reward for it."""

import numpy as np

from dqn_tui.config import catalogue
from dqn_tui.text import units
from dqn_tui.trainer.explain.records import Floats, Play, Provenance
from dqn_tui.ui import look
from dqn_tui.ui.slides.plots import Bars, Columns, Stacked
from dqn_tui.ui.slides.slide import Entry, Figure, Slide, number, part_file, reason

_SCHEDULE_POINTS = 200
_STEPS_AROUND = 50  # ours, whose rewards are drawn


def q_figure(
    title: str, play: Play, q_values: Floats, marked: int | None, spreads: Floats | None = None
) -> Figure:
    words = [number(q) for q in q_values]
    if spreads is not None:
        words = [f"{word} ±{spread:.2f}" for word, spread in zip(words, spreads, strict=True)]
    bars = Bars(play.action_names, q_values.tolist(), words, marked)
    return Figure(title, bars, "bars run from lowest to highest")


def _schedule(agent: Provenance) -> Figure:
    settings, parts = agent.settings, agent.settings.part_settings
    steady_from = int(
        parts.get("epsilon_off_steps", settings.warmup_steps + int(parts.get("epsilon_decay_steps", 0)))
    )
    last = 1.5 * max(1, steady_from)
    values = [settings.epsilon(round(step)) for step in np.linspace(0, last, _SCHEDULE_POINTS)]
    now = round(min(1, agent.step / last) * (_SCHEDULE_POINTS - 1))
    values[now] = settings.epsilon(agent.step)
    return Figure(
        "ε along the run", Columns(values, ("step 0", f"{units.count(last)} and on"), now), "^ is now"
    )


def _choice(agent: Provenance, play: Play, built_in: bool) -> str:
    took_best = play.action == play.q_values.argmax()
    if play.random and agent.warming_up:
        return "The run is in its warm-up, where every action is random."
    if play.random:
        return "This time it explored" + (", and chanced on the best action." if took_best else ".")
    if took_best:
        return "This time it took the best."
    return (
        "The rules start each life for it, so it had no choice." if built_in else "It passed over the best."
    )


def action(agent: Provenance, play: Play) -> Slide:
    settings, names, best = agent.settings, play.action_names, int(play.q_values.argmax())
    noisy, built_in = (
        agent.architecture.noisy,
        settings.exploration in catalogue.BUILT_IN.parts["exploration"],
    )
    kind, formula = "plugin", f"a = {settings.exploration}(Q(φ, ·; θ))"
    if built_in:
        kind, formula = (
            ("noisy", "a = argmax Q(φ, a; θ + noise)") if noisy else ("epsilon", "a = argmax Q(φ, a; θ)")
        )
        formula += ", or any" if play.epsilon else ""
    entries = [
        Entry("Q", f"highest, of {names[best]}", number(play.q_values[best])),
        Entry("", "its lead over the next", number(np.ptp(np.sort(play.q_values)[-2:]))),
        Entry("a", "the action taken", names[play.action], result=True),
    ]
    if play.epsilon is not None:
        entries.insert(0, Entry("ε", "chance of a random one", f"{play.epsilon:.3g}"))

    remarks = [_choice(agent, play, built_in)]
    if built_in and (held := int(settings.part_settings.get("hold_max_steps", 1))) > 1:
        remarks.append(f"A random action is held, for up to {held:,} steps.")
    if play.spreads is not None:
        remarks.append(
            "The head learns a distribution of returns. Q is its mean, and ± its standard deviation."
        )
    if settings.munchausen:
        remarks.append("Munchausen's bonus widens the gaps, so the values of poor actions read too low.")

    figures = [
        Figure("The game", play.frames, only="large"),
        q_figure("Q(φ, a; θ)", play, play.q_values, play.action, play.spreads),
    ]
    if noisy:
        noiseless = play.noiseless_q_values
        figures.append(q_figure("Without the noise", play, noiseless, int(noiseless.argmax())))
    if built_in and "epsilon_end" in settings.part_settings:
        figures.append(_schedule(agent))
    note = "Made up: the explorer starts afresh, without its state." if "explorer" in agent.made_up else ""
    if "noise_scale" in settings.part_settings and not noisy:
        note = "These weights have no noisy layers, so the noise of training is missing."
    return Slide(
        reason("action", kind, name=settings.exploration),
        part_file("exploration", settings.exploration),
        formula,
        entries,
        remarks,
        figures,
        note,
    )


def _rewards_around(play: Play) -> Figure:
    first = max(0, play.game_step - _STEPS_AROUND)
    end = min(len(play.rewards), first + 2 * _STEPS_AROUND + 1)
    ends, ours = (f"step {first}", str(end - 1)), play.game_step - first
    plots = Stacked(
        Columns(play.rewards[first:end], ends, ours, "points"),
        Columns(play.learning_rewards[first:end], ends, ours, "r, to learn from", style=look.GREEN),
    )
    return Figure("Along this game", plots, "^ is this step")


def reward(agent: Provenance, play: Play) -> Slide:
    settings, scalars, taken = agent.settings, play.reward_scalars, play.action_names[play.action]
    points, learned = float(play.rewards[play.game_step]), play.learning_rewards[play.game_step]
    clips = settings.part_settings.get("clip_rewards")
    kind, formula = ("clipped", "r = clip(points, −1, 1)") if clips else ("unclipped", "r = points")
    entries = [Entry("a", "the action", taken), Entry("", "points from the game", f"{points:g}")]
    if settings.reward == "curiosity":
        kind, formula = "curiosity", f"{formula} + β·e·l"
        entries += [
            Entry("β", "weight of novelty", f"{settings.part_settings['novelty_weight']:g}"),
            Entry("e", "novelty in this game", number(scalars["episodic"])),
            Entry("l", "novelty in all, 1 to 5", number(scalars["lifelong"])),
        ]
    elif settings.reward != "clipping":
        kind, formula = "plugin", f"r = {settings.reward}(transition)"
        entries += [Entry("", name, number(value)) for name, value in scalars.items()]

    remarks = []
    if not play.rewards.any():
        remarks.append(f"No points came in the first {len(play.rewards):,} steps of this game.")
    if play.life_lost:
        effect = "which ends the target here" if settings.life_loss_terminal else "which this agent ignores"
        remarks.append(f"A life was lost in this step, {effect}.")
    if kind == "clipped":
        remarks.append("The price is that a small prize and a large one look the same.")
    untrained = "reward" in agent.made_up
    return Slide(
        reason("reward", kind, name=settings.reward),
        part_file("reward", settings.reward),
        formula,
        entries=[*entries, Entry("r", "reward to learn from", number(learned), result=True)],
        remarks=[*remarks, "That completes our transition: (φ, a, r, φ′)."],
        figures=[
            Figure("Before", play.frames, f"score {units.score(play.score)}", only="large"),
            Figure(f"After {taken}", play.next_frames, f"score {units.score(play.score + points)}"),
            _rewards_around(play),
        ],
        note="Made up: the reward part starts afresh, without what it had learned." if untrained else "",
    )
