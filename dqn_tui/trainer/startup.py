"""From a run's directory to a loop that is ready for its next round. The first picture comes early."""

from typing import NamedTuple

from dqn_tui.agents import networks, transplant
from dqn_tui.agents.player import Player
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config import extras, footprint, importing, plugins
from dqn_tui.config.settings import Settings
from dqn_tui.config.streams import Stream
from dqn_tui.devices import hardware, placement, precision
from dqn_tui.devices.accelerator import Accelerator
from dqn_tui.dqn.agent import make_explorer, make_reward
from dqn_tui.dqn.loop import Loop
from dqn_tui.dqn.q_network import QNetwork
from dqn_tui.runs import lineage, tensorfile, weights
from dqn_tui.runs.directory import Run
from dqn_tui.runs.states import HistoryPosition
from dqn_tui.text import units
from dqn_tui.trainer.checkpoint import Checkpoints, unfinished_evaluations
from dqn_tui.trainer.evaluations import Evaluations
from dqn_tui.trainer.history import History
from dqn_tui.trainer.reporter import Reporter

_WORTH_A_FORECAST = 100  # updates


class Started(NamedTuple):
    loop: Loop
    accelerator: Accelerator
    history: History
    checkpoints: Checkpoints
    evaluations: Evaluations
    player: Player


def _forecast(settings: Settings, online: QNetwork, step: int) -> str:
    """The warm-up says nothing of how slow learning will be, so one small update is timed beforehand."""
    updates = (settings.steps - max(step, settings.warmup_steps)) / settings.update_period_steps
    if updates < _WORTH_A_FORECAST:
        return ""
    seconds = updates * settings.batch_size * placement.seconds_per_sample(settings, online)
    steps = units.count(settings.steps)
    return f"On this CPU, {steps} steps will take about {units.duration(seconds)}. This network needs a GPU."


def start(run: Run, settings: Settings, reporter: Reporter) -> Started:
    if settings.tensorboard:
        extras.require("tensorboard", "--tensorboard")
    host = hardware.choose(settings.device, settings.precision, settings.threads)
    reporter.update(device=str(host.device), device_note=host.note)
    hardware.tune_memory()
    hardware.tune_thread(host.torch_threads)
    importing.load(plugins.copies(run.plugins, settings.plugins))

    player = Player(settings.game, Protocol.of(settings, settings.max_game_frames), settings.frame_stack)
    actions = len(player.action_names)
    checkpoints, online = Checkpoints(run, settings, actions), placement.initial_q_network(settings, actions)
    notices: list[str] = []
    if saved := checkpoints.newest():
        networks.load_arrays(online, tensorfile.under("online.", saved.arrays))
    elif run.initial_weights.exists():
        source = weights.read(run.initial_weights)
        checkpoints.parent = source.header.parent
        notices.append(transplant.take_layers(online, settings.game, source))
    player.use(online, True, make_explorer(settings, actions, 1), make_reward(settings, actions, 1))
    step = player.training_step = saved.header.step if saved else 0
    reporter.server.publish(player.start(Stream.PLAYER.entropy(settings.seed, step), settings.eval_epsilon))

    online = precision.move(online, host.device, host.dtype)
    forecast = _forecast(settings, online, step) if settings.network == "impala" and not host.on_gpu else ""
    agent = placement.make_agent(settings, online)
    loop = Loop(agent, checkpoints.journal)
    position = saved.header.history if saved else HistoryPosition()
    if saved:
        checkpoints.restore(loop, saved, notices.append)
    accelerator, history = Accelerator(loop, host, reporter.notify), History(run, loop, position)
    if not saved:  # so that a history without a checkpoint can only mean that one was lost
        checkpoints.save(loop, position).result()
    if not run.config.exists() or run.settings() != settings:
        run.write_settings(settings)
    accelerator.start(placement.make_emulator(settings, host))
    evaluations = Evaluations(run, settings, actions, host)
    for copy in unfinished_evaluations(saved) if saved else ():
        evaluations.begin(copy)
    if checkpoints.parent and not run.origin_file.exists() and run.initial_weights.exists():
        lineage.write(run, lineage.Origin(checkpoints.parent.run, 0))  # last, when nothing can be refused

    reporter.update(
        replay_bytes=footprint.replay_bytes(agent.replay.capacity), replay_device=str(agent.replay.device)
    )
    where = f"{host.device} in {host.precision}" + (f" ({host.note})" if host.note else "")
    reporter.notify(f"Resumed at step {step:,} on {where}." if step else f"Training on {where}.")
    for text in filter(None, (forecast, *notices)):  # last, since the dashboard shows the newest notice
        reporter.notify(text)
    return Started(loop, accelerator, history, checkpoints, evaluations, player)
