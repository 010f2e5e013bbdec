"""The pages from the console's frames to the network's features."""

from functools import partial

import numpy as np

from dqn_tui.text import units
from dqn_tui.trainer.explain.records import Layer, Play, Provenance
from dqn_tui.ui.slides import pictures
from dqn_tui.ui.slides.slide import Entry, Figure, Slide, number, plural

_MOST_FIGURES = 4


def _some(count: int) -> list[int]:
    """At most four of these indices, evenly spaced, with the first and the last."""
    return sorted(set(np.linspace(0, count - 1, _MOST_FIGURES).round().astype(int).tolist()))


def screen(agent: Provenance, play: Play) -> Slide:
    skip, (_, height, width, _) = agent.settings.frame_skip, play.frames.shape
    differing = int((play.frames[0] != play.frames[1]).any(2).sum())
    frames = [
        Figure(f"Frame {skip - 1 + i} of {skip}", play.frames[[i, i]], f"{width}×{height}, in colour")
        for i in range(skip == 1, 2)
    ]
    pooled = skip > 1
    return Slide(
        why="The console's picture is made small and grey"
        + (", and each pixel takes the brighter of its last two frames." if pooled else "."),
        without="There would be far more numbers to learn from"
        + (
            ", and a sprite that is drawn on every other frame could go unseen."
            if pooled
            else ", and little more in them."
        ),
        formula="x = resize(max of 2 grey frames)" if pooled else "x = resize(grey frame)",
        entries=[
            Entry("t", "step of this game", f"{play.game_step:,}"),
            Entry("k", "frames in a step", str(skip)),
            Entry("", "numbers in a frame", f"{play.frames[0].size:,}"),
            *([Entry("", "pixels in which the two differ", f"{differing:,}")] if pooled else []),
            Entry("x", "numbers in the screen", f"{play.stack[-1].size:,}", result=True),
        ],
        remarks=[
            f"The agent chooses {60 / skip:.3g} times a second, and the action is repeated in between."
            if pooled
            else "The agent chooses in every frame, so there are no two to compare.",
            "It is told nothing else: not what a sprite is, nor which one it moves.",
        ],
        figures=[*frames, Figure("The screen x", play.stack[-1], "84×84, in grey")],
    )


def stack(agent: Provenance, play: Play) -> Slide:
    count, skip = len(play.stack), agent.settings.frame_skip
    figures = [
        Figure(
            f"Screen {i + 1} of {count}",
            play.stack[i],
            f"{plural(count - 1 - i, 'step')} ago" if i < count - 1 else "now",
        )
        for i in _some(count)
    ]
    entries = [Entry("m", "screens in the state", str(count))]
    if count > 1:
        why = f"The state φ is the last {count} screens, so that the network can see which way things are moving."
        without = "One screen shows where a ball is but not where it is going, and the right action depends on that."
        figures.append(
            Figure("What moved", partial(pictures.motion, play.stack), "blue is oldest, red newest")
        )
        entries += [
            Entry("", "seconds that they span", f"{(count - 1) * skip / 60:.2f}"),
            Entry("", "pixels that change", f"{int(np.ptp(play.stack, axis=0).astype(bool).sum()):,}"),
        ]
        remarks = ["Anything older is forgotten."]
    elif agent.sequence_steps:
        why = "This network sees one screen at a time, and carries a hidden state h through the game in place of a stack."
        without = "One screen shows where a ball is but not where it is going, and the right action depends on that."
        entries.append(Entry("h", "earlier screens that went into it", f"{play.game_step:,}"))
        remarks = [
            "The paper stacks 4 screens. Here the network learns what to remember, and h is cleared with each new game."
        ]
    else:
        why = "The paper stacks 4 screens to show motion, but this agent's state is one screen alone."
        without = (
            "So it sees where a ball is but not where it is going, though the right action depends on that."
        )
        remarks = []
    centred = agent.architecture.centred_input
    scaling = (
        "The network subtracts the warm-up's mean screen and multiplies by 4/255, so that sprites stand out."
    )
    return Slide(
        why=why,
        without=without,
        formula=f"φ = the last {count} screens x" if count > 1 else "φ = x",
        entries=[*entries, Entry("φ", "numbers in the state", f"{play.stack.size:,}", result=True)],
        remarks=[*remarks, scaling if centred else "The network divides each pixel by 255."],
        figures=figures,
    )


def _shape(layer: Layer) -> str:
    return "×".join(map(str, layer.activations.shape))


def _layer_figure(layer: Layer) -> Figure:
    activations = layer.activations
    if activations.ndim > 1:
        maps = f"the most varied of {len(activations)} maps"
        return Figure(f"{layer.name}: {_shape(layer)}", partial(pictures.feature_maps, activations), maps)
    title, active = f"{layer.name}: {plural(len(activations), 'unit')}", np.mean(activations != 0)
    return Figure(title, partial(pictures.units, activations), f"{active:.0%} are active")


def layers(agent: Provenance, play: Play) -> Slide:
    network, actions = agent.architecture.network, len(play.action_names)
    weights = sum(layer.weight_count for layer in play.layers) + play.head_weight_count
    why = "Convolutions look for the same patterns all over the screen, and later layers combine what they find."
    without = "A linear model can only add up pixels, so it cannot tell how the ball and the paddle stand to each other."
    if network == "linear":
        why = "This is the paper's linear ablation: the pixels go straight to the Q-values, with no layer between."
        without = "Adding up pixels, it cannot tell how the ball and the paddle stand to each other, as a deep network can."
    elif network not in ("nature", "recurrent", "impala"):
        why = f"The network {network}, a plug-in, turns the pixels into features that the head can read values from."
    remarks = {
        "impala": [
            "Each stage is a convolution, a pooling and two residual blocks. The features are its last maps, pooled."
        ],
        "recurrent": ["The LSTM's output depends on this screen and on all those before it in the game."],
    }.get(network, [])
    if len(play.layers) > 1:
        remarks.insert(
            0, "A map is one filter's answer at each place: dark at 0 or below, and bright at its highest."
        )
    if play.dueling:
        value = (
            f", here {number(float(play.noiseless_q_values.mean()))},"
            if agent.architecture.head == "scalar"
            else ""
        )
        remarks.append(
            f"The head is a dueling one: it adds the state's value{value} to each action's advantage."
        )
    size = {"iqn": play.outputs_per_action // 2}.get(agent.architecture.head, play.outputs_per_action)
    rows = [(layer.name, _shape(layer), layer.weight_count) for layer in play.layers]
    rows.append(("head", f"{actions}×{size}" if size > 1 else str(actions), play.head_weight_count))
    return Slide(
        why=why,
        without=without,
        formula="Q(φ, ·; θ) = head(layers(φ))",
        entries=[
            *(Entry(name, f"gives {shape}", units.count(count)) for name, shape, count in rows),
            Entry("θ", "weights in all", units.count(weights), result=True),
        ],
        remarks=remarks,
        figures=[_layer_figure(play.layers[i]) for i in _some(len(play.layers))],
    )
