"""A live run: training, with the commands, evaluations and saves that come between its rounds."""

import contextlib
import queue
import time
from collections.abc import Iterator
from concurrent.futures import Future

from dqn_tui.agent import hardware
from dqn_tui.agent.dqn import Agent
from dqn_tui.agents.evaluate import Evaluator
from dqn_tui.agents.player import Player
from dqn_tui.atari import scores
from dqn_tui.atari.clock import PLAYBACK_SPEEDS
from dqn_tui.atari.emulator import Emulator
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config import extras, footprint
from dqn_tui.config.settings import Settings
from dqn_tui.config.streams import Stream
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import Answer, Command, Evaluation, State
from dqn_tui.text import units
from dqn_tui.trainer.checkpoint import Checkpoints, HistoryPosition
from dqn_tui.trainer.history import History
from dqn_tui.trainer.playback import WATCH_SECONDS, Show
from dqn_tui.trainer.reporter import Reporter
from dqn_tui.trainer.saving import Saver
from dqn_tui.trainer.train import Training

_REPORT_SECONDS = 0.25
_IDLE_SECONDS = 0.02


class Trainer:
    def __init__(self, run: Run, settings: Settings, reporter: Reporter) -> None:
        self._settings, self._reporter = settings, reporter
        if settings.tensorboard:
            extras.require("tensorboard", "--tensorboard")
        host = hardware.choose(settings.device, settings.precision, settings.threads)
        reporter.update(device=str(host.device), device_note=host.note)
        protocol = Protocol.of(settings, settings.max_game_frames)
        player = Player.of_run(settings, hardware.choose("cpu").dtype)
        agent = Agent(settings, len(player.action_names), host, reporter.notify)
        checkpoints = Checkpoints(run, settings)
        self._training = training = Training(settings, agent, checkpoints.journal)
        place = checkpoints.restore(training, reporter.notify)
        player.load(agent.learner.weights())
        first_view = player.start(
            Stream.PLAYER.entropy(settings.seed, training.step), settings.epsilon(training.step)
        )
        reporter.server.publish(first_view)

        self._history = History(run, training, place or HistoryPosition())
        if place is None:  # so that a history without a checkpoint can only mean that one was lost
            checkpoints.save(training, HistoryPosition()).result()
        if run.settings() != settings:
            run.write_settings(settings)
        self._saver = Saver(checkpoints, training, self._history, reporter.notify)
        training.start_games(
            Emulator(settings.game, protocol, settings.frame_stack, settings.envs, host.cores)
        )
        self._show = Show(player, reporter.server, protocol.steps_per_second)

        rules = Protocol.of(settings, settings.eval_max_frames)
        self._evaluator = Evaluator(settings.game, rules, settings.frame_stack, host.cores)
        self._paper = scores.reference(settings.game, rules)
        self._evaluation: Evaluation | None = None
        self._games: Iterator[list[float]] | None = None
        self._evaluation_asked = self._paused = self._stopping = False
        self._stop_askers: list[Future[Answer]] = []
        self._reported = 0.0

        reporter.update(
            replay_bytes=footprint.replay_bytes(agent.replay.capacity), replay_device=str(agent.replay.device)
        )
        where = f"{host.device} in {host.precision}" + (f" ({host.note})" if host.note else "")
        reporter.notify(
            f"Resumed at step {training.step:,} on {where}." if training.step else f"Training on {where}."
        )

    def run(self) -> State:
        """Returns when all is saved, however long the disk takes to allow that."""
        try:
            while not (self._stopping and self._saver.idle):
                if not self._work():
                    time.sleep(_IDLE_SECONDS)
                self._obey()
                self._saver.tend()
                if time.monotonic() - self._reported >= _REPORT_SECONDS:
                    self._report()
        finally:
            self._show.clock.close()
        self._report()
        for asker in self._stop_askers:
            asker.set_result(Answer(True, f"Saved and stopped at step {self._training.step:,}."))
        finished = self._training.step >= self._settings.steps and not self._evaluation_due()
        return State.FINISHED if finished else State.STOPPED

    def _work(self) -> bool:
        """Do one slice of whatever comes next. False if there is nothing to do but wait."""
        if self._paused or self._stopping:
            return False
        if self._games:
            self._evaluate(self._games)
        elif self._evaluation:
            # Its scores stay up for whoever asked, but training does not wait for someone who has left.
            if self._reporter.server.seconds_unwatched() > WATCH_SECONDS:
                self._leave_evaluation()
            return False
        elif self._evaluation_due():
            self._begin_evaluation()
        elif self._training.step >= self._settings.steps:
            self._stop()
        else:
            start = time.perf_counter()
            games = self._training.play_round()
            self._history.add_round(games, time.perf_counter() - start)
        return True

    def _evaluation_due(self) -> bool:
        period = self._settings.eval_period_steps
        return period > 0 and self._training.step // period > self._history.evaluated_step // period

    def _begin_evaluation(self) -> None:
        settings, learner = self._settings, self._training.agent.learner
        entropy = Stream.EVALUATION.entropy(settings.seed, self._training.step)
        self._games = self._evaluator.play(
            learner.online, settings.eval_episodes, settings.eval_epsilon, entropy
        )
        self._evaluation = Evaluation(settings.eval_episodes, ())
        self._show.offer_weights(learner.weights, now=True)
        self._report()

    def _evaluate(self, games: Iterator[list[float]]) -> None:
        finished = next(games)
        self._evaluation = Evaluation(self._settings.eval_episodes, tuple(finished))
        if len(finished) < self._evaluation.episodes:
            return
        self._games, step = None, self._training.step
        summary = scores.summarise(finished, self._paper)
        self._history.add_evaluation(summary.mean, finished)
        self._history.evaluated_step = step
        best = ", the best so far" if self._saver.offer_best(summary.mean) else ""
        self._reporter.notify(f"Evaluation at step {units.count(step)}: {summary.describe()}{best}.")
        if not self._evaluation_asked:
            self._leave_evaluation()

    def _leave_evaluation(self) -> None:
        self._games = self._evaluation = None
        self._evaluation_asked = False
        self._history.evaluated_step = self._training.step

    def _stop(self, asker: Future[Answer] | None = None) -> None:
        self._stopping, self._games, self._evaluation = True, None, None
        saved: Future[Answer] = Future()
        self._saver.request(asker=saved)
        if asker:
            # A save that fails is told at once. One that succeeds is told when the trainer has ended.
            saved.add_done_callback(
                lambda done: (
                    self._stop_askers.append(asker) if done.result().ok else asker.set_result(done.result())
                )
            )

    def _obey(self) -> None:
        with contextlib.suppress(queue.Empty):
            while True:
                command, asker = self._reporter.server.commands.get_nowait()
                answer = self._carry_out(command, asker)
                self._report()
                if answer:
                    asker.set_result(answer)

    def _carry_out(self, command: Command, asker: Future[Answer]) -> Answer | None:
        """The answer, unless it has to wait for the disk."""
        step = self._training.step
        match command.verb:
            case "save" | "checkpoint":
                self._saver.request(keep_weights=command.verb == "save", asker=asker)
            case "stop":
                self._stop(asker)
            case _ if self._stopping:
                return Answer(False, "The run is stopping; `dqn-tui resume` will continue it.")
            case "pause":
                self._paused = True
                return Answer(True, f"Paused at step {step:,}.")
            case "unpause":
                self._paused = False
                return Answer(True, f"Going on from step {step:,}.")
            case "evaluate":
                self._paused, self._evaluation_asked = False, True
                if not self._evaluation:
                    self._begin_evaluation()
                return Answer(True, "Evaluating; training waits.")
            case "train":
                self._paused = False
                if self._evaluation:
                    self._leave_evaluation()
                return Answer(True, "Back to training.")
            case "advance":
                if not self._paused:
                    return Answer(False, "Pause first, then step.")
                self._show.clock.advance()
                return Answer(True, "One step on.")
            case "speed":
                if command.value not in PLAYBACK_SPEEDS:
                    return Answer(False, f"The speeds are {PLAYBACK_SPEEDS}.")
                self._show.clock.speed = command.value
                return Answer(True, self._show.clock.describe())
        return None

    def _state(self) -> State:
        if self._stopping:
            return State.STOPPING
        if self._paused:
            return State.PAUSED
        if self._evaluation:
            return State.EVALUATING
        return State.WARMING_UP if self._training.step < self._settings.warmup_steps else State.TRAINING

    def _report(self) -> None:
        settings, history, show, step = self._settings, self._history, self._show, self._training.step
        self._reported = time.monotonic()
        self._reporter.check_directory()
        try:
            history.flush()
        except OSError as error:
            self._saver.report(error)
        show.clock.paused, show.evaluating = self._paused, bool(self._evaluation)
        show.epsilon = settings.eval_epsilon if self._evaluation else settings.epsilon(step)
        show.offer_weights(self._training.agent.learner.weights)
        self._reporter.update(
            state=self._state(),
            step=step,
            seconds=history.seconds,
            steps_per_second=history.steps_per_second,
            score=history.score,
            replay_size=history.replay_size,
            playback_speed=show.clock.speed,
            evaluation=self._evaluation,
            saved_step=self._saver.saved_step,
            problem=self._saver.problem,
        )
