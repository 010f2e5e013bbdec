"""The settings that every run has, with the paper's values as defaults. Parts declare their own."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from dqn_tui.config import schedules


def _about(description: str, least: float | None = None, most: float | None = None) -> Meta:
    return Meta(description=description, extra={"least": least, "most": most})


_HUGE = 10**12
type Value = bool | int | float | str
type PluginHashes = tuple[tuple[str, str], ...]  # the file name and SHA-256 of each plug-in


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """A step is one decision of the agent, which lasts `frame_skip` emulator frames."""

    game: Annotated[str, _about("the game; `dqn-tui games` lists them")]
    preset: Annotated[
        Literal["nature", "fast", "rainbow", "drqn", "btr", "curious"],
        _about("the agent; it changes the defaults below"),
    ] = "nature"
    steps: Annotated[int, _about("total steps to train for", 1, _HUGE)] = 50_000_000
    seed: Annotated[int, _about("seed of every random stream", 0, 2**32 - 1)] = 0
    envs: Annotated[int, _about("games played side by side; 1 is the paper's loop", 1, 1024)] = 16

    warmup_steps: Annotated[int, _about("steps of random play before learning", 0, _HUGE)] = 50_000
    replay_capacity: Annotated[int, _about("transitions that the replay holds", 1, _HUGE)] = 1_000_000
    batch_size: Annotated[int, _about("transitions in one update", 1, 4096)] = 32
    update_period_steps: Annotated[int, _about("steps between updates", 1, _HUGE)] = 4
    target_period_steps: Annotated[int, _about("steps between target copies", 1, _HUGE)] = 10_000
    discount: Annotated[float, _about("discount of future rewards", 0, 1)] = 0.99
    learning_rate: Annotated[float, _about("the optimiser's step size", 1e-12, 1)] = 0.00025
    rmsprop_decay: Annotated[float, _about("decay of RMSProp's two averages", 0, 0.99999)] = 0.95
    rmsprop_epsilon: Annotated[
        float, _about("added under RMSProp's root; 0.01 over the batch size squared", 1e-30, 1)
    ] = 0.01 / 32**2
    life_loss_terminal: Annotated[bool, _about("a lost life ends the learning target")] = True

    network: Annotated[str, _about("turns screens into features")] = "nature"
    head: Annotated[str, _about("turns features into Q-values, and owns the loss")] = "scalar"
    exploration: Annotated[str, _about("turns Q-values into actions")] = "epsilon_greedy"
    reward: Annotated[str, _about("turns the game's rewards into those to learn from")] = "clipping"

    replay: Annotated[bool, _about("learn from a replay, not from each step once and in order")] = True
    target_network: Annotated[bool, _about("take targets from a frozen copy of the network")] = True
    double_q: Annotated[bool, _about("the online network picks the target's action")] = False
    dueling: Annotated[bool, _about("learn a state's value and the actions' advantages apart")] = False
    shared_stream: Annotated[bool, _about("both dueling outputs read the same 512 units")] = False
    return_steps: Annotated[int, _about("rewards summed before bootstrapping: the n of n-step", 1, 100)] = 1
    prioritised_replay: Annotated[bool, _about("replay transitions in proportion to their error")] = False
    priority_exponent: Annotated[float, _about("power of the error that gives the priority", 0, 1)] = 0.5
    importance_start: Annotated[float, _about("importance exponent when learning begins", 0, 1)] = 0.4
    importance_end: Annotated[float, _about("importance exponent at the last step", 0, 1)] = 1.0
    optimiser: Annotated[Literal["rmsprop", "adam"], _about("the optimiser")] = "rmsprop"
    adam_epsilon: Annotated[float, _about("added to Adam's root", 1e-30, 1)] = 1.5e-4
    rate_halving_steps: Annotated[
        int, _about("steps of learning after which the rate is half; 0 for a constant rate", 0, _HUGE)
    ] = 0
    max_gradient_norm: Annotated[float, _about("bound on the gradient's norm; 0 for none", 0, _HUGE)] = 0.0
    centred_input: Annotated[bool, _about("subtract the warm-up's mean screen")] = False
    munchausen: Annotated[float, _about("weight of the log-policy bonus in the target", 0, 1)] = 0.0
    soft_target: Annotated[bool, _about("the target weighs next actions by a softmax, with entropy")] = False

    full_actions: Annotated[bool, _about("all 18 actions, not the game's minimal set")] = False
    sticky_actions: Annotated[
        float, _about("chance that a frame repeats the last action; 0.25 if no value is given", 0, 0.99)
    ] = 0.0
    noop_max: Annotated[int, _about("most no-op frames at the start of a game", 0, 1000)] = 30
    frame_skip: Annotated[int, _about("frames in one step", 1, 60)] = 4
    frame_stack: Annotated[int, _about("screens that the network sees at once", 1, 16)] = 4
    max_game_frames: Annotated[int, _about("frames after which a training game is cut", 1, 10**9)] = 108_000

    eval_period_steps: Annotated[int, _about("steps between evaluations; 0 for none", 0, _HUGE)] = 250_000
    eval_episodes: Annotated[int, _about("games in an evaluation", 1, 10_000)] = 30
    eval_epsilon: Annotated[float, _about("exploration in an evaluation", 0, 1)] = 0.05
    eval_max_frames: Annotated[int, _about("frames after which an evaluation game ends", 1, 10**9)] = 18_000
    held_out_states: Annotated[int, _about("states that average Q is taken over", 1, 10_000)] = 500
    checkpoint_period_seconds: Annotated[float, _about("seconds between checkpoints", 0.1, _HUGE)] = 300.0
    snapshot_megabytes: Annotated[
        int, _about("most disk for weights along the way; 0 for none", 0, 10**9)
    ] = 300
    tensorboard: Annotated[bool, _about("also write the history for TensorBoard")] = False

    device: Annotated[str, _about("auto, cpu, cuda or cuda:N")] = "auto"
    precision: Annotated[
        Literal["auto", "bfloat16", "float32"], _about("of the hidden layers; auto follows the hardware")
    ] = "auto"
    replay_memory: Annotated[
        Literal["auto", "device", "host"], _about("where the replay lives; auto is the device if it fits")
    ] = "auto"
    compile: Annotated[bool, _about("put torch.compile around the update")] = True
    cuda_graph: Annotated[bool, _about("on a GPU, replay each round as a CUDA graph")] = True
    threads: Annotated[int, _about("cores to use; 0 for this job's share", 0, 1024)] = 0

    part_settings: dict[str, Value] = {}  # those that the four chosen parts declare
    plugins: PluginHashes = ()

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Settings:
        """The reverse of `values`."""
        own = {name: value for name, value in values.items() if name in cls.__struct_fields__}
        return cls(**own, part_settings={name: values[name] for name in values if name not in own})

    @classmethod
    def stored(cls, values: Mapping[str, Any]) -> Settings:
        """As `of`, for values that have been through JSON."""
        return msgspec.convert(msgspec.to_builtins(cls.of(values)), cls)

    def values(self) -> dict[str, Any]:
        """Every setting by name, the parts' included, as `config.toml` has them."""
        values = msgspec.structs.asdict(self)
        del values["part_settings"], values["plugins"]
        return values | self.part_settings | ({"plugins": self.plugins} if self.plugins else {})

    def epsilon(self, step: int) -> float:
        """For the dashboard: 1 through the warm-up, then the explorer's schedule, or 0 if it has none."""
        start, end, decay_steps, time_constant, off_steps = (
            float(self.part_settings.get(f"epsilon_{name}", 0))
            for name in ("start", "end", "decay_steps", "time_constant_steps", "off_steps")
        )
        if time_constant:
            return schedules.exponential(step, self.warmup_steps, start, end, time_constant, off_steps)
        return schedules.linear(step, self.warmup_steps, start, end, decay_steps)


# Where a run is, and how it is kept: runs that differ only in these are the same experiment.
INCIDENTAL = (
    "checkpoint_period_seconds",
    "snapshot_megabytes",
    "tensorboard",
    "device",
    "precision",
    "replay_memory",
    "compile",
    "cuda_graph",
    "threads",
)
RESUMABLE = ("steps", "replay_capacity", "eval_period_steps", *INCIDENTAL)
