"""The pages on choosing an action, and on the reward for it."""

import numpy as np

from dqn_tui.text import units
from dqn_tui.trainer.explain.records import Floats, Play, Provenance
from dqn_tui.ui import look
from dqn_tui.ui.slides.plots import Bars, Columns, Stacked
from dqn_tui.ui.slides.slide import Entry, Figure, Slide, number

_BUILT_IN_EXPLORERS = ("epsilon_greedy", "held", "noisy", "noisy_epsilon")
_SCHEDULE_POINTS = 200
SPANNED = "bars run from lowest to highest"


def q_bars(play: Play, q_values: Floats, marked: int | None, spreads: Floats | None = None) -> Bars:
    words = [number(q) for q in q_values.tolist()]
    if spreads is not None:
        words = [f"{word} ±{spread:.2f}" for word, spread in zip(words, spreads, strict=True)]
    return Bars(play.action_names, q_values.tolist(), words, marked)


def _schedule(agent: Provenance) -> Figure:
    settings = agent.settings
    falls_for = (
        settings.part_settings.get("epsilon_off_steps") or settings.part_settings["epsilon_decay_steps"]
    )
    last = 1.2 * max(agent.step, settings.warmup_steps + int(falls_for), 1)
    values = [settings.epsilon(round(step)) for step in np.linspace(0, last, _SCHEDULE_POINTS)]
    now = round(agent.step / last * (_SCHEDULE_POINTS - 1))
    values[now] = settings.epsilon(agent.step)
    return Figure("ε along the run", Columns(values, ("step 0", units.count(last)), now), "^ is now")


def action(agent: Provenance, play: Play) -> Slide:
    settings, names, best = agent.settings, play.action_names, int(play.q_values.argmax())
    noisy, built_in = agent.architecture.noisy, settings.exploration in _BUILT_IN_EXPLORERS
    why = "Q(φ, a) is the discounted reward that the agent expects after action a, and "
    without = "Always taking the best action, it would never find out that one it rates low is better."
    if not built_in:
        why += f"the plug-in {settings.exploration} chooses by it."
        formula = f"a = {settings.exploration}(Q(φ, ·; θ))"
    elif noisy:
        why += "noise in the weights makes it try others than the best."
        formula = "a = argmax Q(φ, a; θ + noise)" + (", or with chance ε, any" if play.epsilon else "")
    else:
        why += "it takes the best but for a chance ε of any."
        formula = "a = argmax Q(φ, a; θ), or with chance ε, any"

    if agent.warming_up:
        remarks = ["The run is in its warm-up, where the Q-values play no part in the choice."]
    elif play.random:
        remarks = [
            "This time it explored" + (", and chanced on the best action." if play.action == best else ".")
        ]
    elif play.action != best and built_in:
        remarks = ["The rules of its games start each life for it, so it had no choice."]
    else:
        remarks = ["This time it took the best." if play.action == best else "It passed over the best."]
    if int(settings.part_settings.get("hold_max_steps", 1)) > 1 and built_in:
        remarks.append(
            f"A random action is held, for up to {settings.part_settings['hold_max_steps']:,} steps."
        )
    if play.spreads is not None:
        remarks.append(
            "The head learns a distribution of returns. Q is its mean, and ± its standard deviation."
        )
    if settings.munchausen:
        remarks.append("Munchausen's bonus widens the gaps, so the values of poor actions read too low.")

    figures = [
        Figure("The game", play.frames, only="large"),
        Figure("Q(φ, a; θ)", q_bars(play, play.q_values, play.action, play.spreads), SPANNED),
    ]
    if noisy:
        noiseless = q_bars(play, play.noiseless_q_values, int(play.noiseless_q_values.argmax()))
        figures.append(Figure("Without the noise", noiseless, "as in an evaluation"))
    if built_in and "epsilon_end" in settings.part_settings:
        figures.append(_schedule(agent))
    lost = "noise_scale" in settings.part_settings and not noisy
    return Slide(
        why=why,
        without=without,
        formula=formula,
        entries=[
            *(
                []
                if play.epsilon is None
                else [Entry("ε", f"at step {units.count(agent.step)}", f"{play.epsilon:.3g}")]
            ),
            Entry("Q", f"highest, of {names[best]}", number(play.q_values[best])),
            Entry("", "lead over the next", number(float(np.ptp(np.sort(play.q_values)[-2:])))),
            Entry("a", "the action taken", names[play.action], result=True),
        ],
        remarks=remarks,
        figures=figures,
        note="These weights have no noisy layers, so the noise of training is missing." if lost else "",
    )


def reward(agent: Provenance, play: Play) -> Slide:
    settings, t = agent.settings, play.game_step
    given, learned = float(play.rewards[t]), float(play.learning_rewards[t])
    clips = bool(settings.part_settings.get("clip_rewards"))
    base = "clip(points, −1, 1)" if clips else "points"
    entries = [
        Entry("a", "the action", play.action_names[play.action]),
        Entry("", "points from the game", f"{given:g}"),
    ]
    remarks = []
    if settings.reward == "curiosity":
        why = "A bonus for screens that are new, in this game and in all of training, is added to the game's reward."
        without = "Where points are rare, random actions never reach any, and there is nothing to learn from."
        formula = f"r = {base} + β·e·l"
        entries += [
            Entry("β", "weight of novelty", f"{settings.part_settings['novelty_weight']:g}"),
            Entry("e", "novelty in this game", number(play.reward_scalars["episodic"])),
            Entry("l", "novelty in training, 1 to 5", number(play.reward_scalars["lifelong"])),
        ]
    elif settings.reward != "clipping":
        why = f"The plug-in {settings.reward} turns the game's points into the reward to learn from; the paper clips them to ±1."
        without = "Points differ a thousandfold between games, so no one learning rate would suit them all."
        formula = f"r = {settings.reward}(points)"
        entries += [Entry("", name, number(value)) for name, value in play.reward_scalars.items()]
    elif clips:
        why = "The reward is the change in the score, clipped to ±1, so that errors are of one size in every game."
        without = "Points differ a thousandfold between games, so no one learning rate would suit them all."
        formula = f"r = {base}"
        remarks.append(
            "The price is that a small prize and a large one look the same. Scores are never clipped."
        )
    else:
        why = "The paper clips rewards to ±1, but this agent learns from the points themselves, and so can prefer large prizes."
        without = (
            "Its values are as large as the game's scores, so the learning rate has to suit this one game."
        )
        formula = "r = points"
    if play.life_lost:
        ends = (
            "which ends the target there"
            if settings.life_loss_terminal
            else "which this agent's target ignores"
        )
        remarks.insert(0, f"A life was lost in this step, {ends}.")
    if not play.rewards.any():
        remarks.insert(0, f"No points came in the {len(play.rewards):,} steps that were played of this game.")
    ends_of_axis = ("step 0", str(len(play.rewards)))
    along = Stacked(
        Columns(play.rewards, ends_of_axis, t, "points"),
        Columns(play.learning_rewards, ends_of_axis, t, "r, to learn from", style=look.GREEN),
    )
    new_networks = settings.reward == "curiosity" and not agent.from_checkpoint
    return Slide(
        why=why,
        without=without,
        formula=formula,
        entries=[*entries, Entry("r", "the reward to learn from", number(learned), result=True)],
        remarks=[*remarks, "That completes a transition: (φ, a, r, φ′)."],
        figures=[
            Figure("Before", play.frames, f"score {units.score(play.score)}", only="large"),
            Figure(
                f"After {play.action_names[play.action]}",
                play.next_frames,
                f"score {units.score(play.score + given)}",
            ),
            Figure("Along this game", along, "^ is this step"),
        ],
        note="Made up: the networks that judge novelty are new, and not the run's." if new_networks else "",
    )
