"""The pages from the console's frames to the network's features."""

from functools import partial

import numpy as np

from dqn_tui.atari.protocol import FRAMES_PER_SECOND
from dqn_tui.text import units
from dqn_tui.trainer.explain.records import Layer, Play, Provenance
from dqn_tui.ui.slides import pictures
from dqn_tui.ui.slides.slide import Entry, Figure, Slide, number, part_file, plural, reason

_MOST_FIGURES = 4
_DEEP_NETWORKS = {
    "nature": [],
    "impala": [
        "A stage is a convolution, a pooling and two residual blocks. The features are the last, pooled."
    ],
    "recurrent": ["The LSTM's output depends on this screen, and on all before it in the game."],
}


def _some(count: int) -> list[int]:
    """At most four of these indices, evenly spaced, with the first and the last."""
    return sorted(set(np.linspace(0, count - 1, _MOST_FIGURES).round().astype(int).tolist()))


def screen(agent: Provenance, play: Play) -> Slide:
    skip, (_, height, width, _) = agent.settings.frame_skip, play.frames.shape
    pooled, differing = skip > 1, int((play.frames[0] != play.frames[1]).any(2).sum())
    frames = [
        Figure(f"Frame {skip - 1 + i} of {skip}", play.frames[[i, i]], f"{width}×{height}, in colour")
        for i in ((0, 1) if pooled else (1,))
    ]
    repeating = ", and its action is repeated in between" if pooled else ""
    return Slide(
        reason("screen", "pooled" if pooled else "single"),
        code="atari/emulator.py",
        formula="x = resize(max of 2 grey frames)" if pooled else "x = resize(grey frame)",
        entries=[
            Entry("t", "step of this game", f"{play.game_step:,}"),
            Entry("k", "frames in a step", str(skip)),
            Entry("", "numbers in a frame", f"{play.frames[0].size:,}"),
            *([Entry("", "pixels that differ", f"{differing:,}")] if pooled else []),
            Entry("x", "numbers in the screen", f"{play.stack[-1].size:,}", result=True),
        ],
        remarks=[
            f"The agent chooses {FRAMES_PER_SECOND / skip:.3g} times a second{repeating}.",
            "Nobody tells it what a sprite is, or which one it moves.",
        ],
        figures=[*frames, Figure("The screen x", play.stack[-1], "84×84, in grey")],
    )


def stack(agent: Provenance, play: Play) -> Slide:
    count = len(play.stack)
    ages = [f"{plural(age, 'step')} ago" if age else "now" for age in reversed(range(count))]
    figures = [Figure(f"Screen {i + 1} of {count}", play.stack[i], ages[i]) for i in _some(count)]
    kind, entries, remarks = "single", [Entry("m", "screens in the state", str(count))], []
    if count > 1:
        kind, remarks = "stacked", ["Anything older is forgotten."]
        figures.append(
            Figure("What moved", partial(pictures.motion, play.stack), "oldest is blue, and newest red")
        )
        seconds = (count - 1) * agent.settings.frame_skip / FRAMES_PER_SECOND
        entries += [
            Entry("", "seconds that they span", f"{seconds:.2f}"),
            Entry("", "pixels that change", f"{np.count_nonzero(np.ptp(play.stack, axis=0)):,}"),
        ]
    elif agent.sequence_steps:
        kind, remarks = "recurrent", ["The network learns what to keep in h, which each new game clears."]
        entries.append(Entry("h", "screens that went into it", f"{play.game_step:,}"))
    if agent.architecture.centred_input and not agent.warming_up:
        remarks.append("The network subtracts the warm-up's mean screen, so that sprites stand out.")
    elif not agent.architecture.centred_input and agent.architecture.network in (*_DEEP_NETWORKS, "linear"):
        remarks.append("The network divides each pixel by 255.")
    return Slide(
        reason("stack", kind, count=count),
        code="atari/emulator.py",
        formula=f"φ = the last {count} screens x" if count > 1 else "φ = x",
        entries=[*entries, Entry("φ", "numbers in the state", f"{play.stack.size:,}", result=True)],
        remarks=remarks,
        figures=figures,
    )


def _shape(layer: Layer) -> str:
    return "×".join(f"{size:,}" for size in layer.activations.shape)


def _layer_figure(layer: Layer) -> Figure:
    activations = layer.activations
    if activations.ndim > 1:
        maps = f"the most varied of {len(activations)} maps"
        return Figure(f"{layer.name}: {_shape(layer)}", partial(pictures.feature_maps, activations), maps)
    title, active = f"{layer.name}: {plural(len(activations), 'unit')}", np.mean(activations != 0)
    return Figure(title, partial(pictures.units, activations), f"{active:.0%} are not zero")


def layers(agent: Provenance, play: Play) -> Slide:
    network, head, actions = agent.architecture.network, agent.architecture.head, len(play.action_names)
    kind = "deep" if network in _DEEP_NETWORKS else "linear" if network == "linear" else "plugin"
    remarks = [*_DEEP_NETWORKS.get(network, [])]
    if len(play.layers) > 1:
        remarks.insert(
            0, "A map is one filter's answer at each place: dark at 0 or below, and bright at its highest."
        )
    if play.dueling:
        value = f", here {number(play.noiseless_q_values.mean())}," if head == "scalar" else ""
        remarks.append(
            f"The head is a dueling one: it adds the state's value{value} to each action's advantage."
        )
    size = play.outputs_per_action // 2 if head == "iqn" else play.outputs_per_action  # the rest are its τ
    rows = [(layer.name, _shape(layer), layer.weight_count) for layer in play.layers]
    rows.append(("head", f"{actions}×{size}" if size > 1 else str(actions), play.head_weight_count))
    rows.append(("θ", "in all", sum(count for _, _, count in rows)))
    return Slide(
        reason("layers", kind, name=network),
        code=part_file("network", network),
        formula="Q(φ, ·; θ) = head(layers(φ))",
        entries=[
            Entry(name, shape, f"{units.count(count)} weights", name == "θ") for name, shape, count in rows
        ],
        remarks=remarks,
        figures=[_layer_figure(play.layers[i]) for i in _some(len(play.layers))],
    )
