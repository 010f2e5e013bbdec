"""A live run: the loop, with the commands, evaluations and saves that come between its rounds."""

import logging
import time
from concurrent.futures import Future

import torch

from dqn_tui.atari import scores
from dqn_tui.atari.clock import PLAYBACK_SPEEDS
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config.settings import Settings
from dqn_tui.devices import transfer
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import Answer, Command, Evaluation, State
from dqn_tui.text import units
from dqn_tui.text.errors import explain
from dqn_tui.trainer import startup
from dqn_tui.trainer.evaluations import Job
from dqn_tui.trainer.measurements import Measurements
from dqn_tui.trainer.monitor import Monitor
from dqn_tui.trainer.playback import Playback
from dqn_tui.trainer.reporter import Reporter
from dqn_tui.trainer.saving import Saver
from dqn_tui.trainer.state import Diverged, WeightsCopy

_REPORT_SECONDS = 0.25
_IDLE_SECONDS = 0.02


class Trainer:
    def __init__(self, run: Run, settings: Settings, reporter: Reporter) -> None:
        self._settings, self._reporter = settings, reporter
        started = startup.start(run, settings, reporter)
        self._loop, self._accelerator, self._history, checkpoints, self._evaluations, player = started
        self._saver = Saver(checkpoints, self._loop, self._history, self._evaluations, reporter.notify)
        self._history.measurements = Measurements(self._loop)
        self._stopwatch = self._history.measurements.stopwatch
        self._monitor = Monitor(run, settings)
        self._playback = Playback(player, self._loop, reporter)
        protocol = Protocol.of(settings, settings.eval_max_frames)
        self._paper = scores.reference(settings.game, protocol)
        self._protocol = protocol.label(settings.eval_epsilon)
        self._asked_for: Job | None = None  # the evaluation that someone wants to see
        self._paused = self._stopping = False
        self._stop_replies: list[Future[Answer]] = []
        self._reported, self._refilling = 0.0, bool(self._loop.steps_to_refill)

    def run(self) -> State:
        """Returns when all is saved, however long the disk takes to allow that."""
        try:
            while not (self._stopping and self._saver.idle):
                self.tick()
        except Diverged:
            self._reporter.update(verdict=self._monitor.verdict(State.CRASHED, diverged=True))
            raise
        finally:
            self._playback.clock.close()
            self._evaluations.close()
        self._report()
        for reply in self._stop_replies:
            reply.set_result(Answer(True, f"Saved and stopped at step {self._loop.step:,}."))
        return State.FINISHED if self._complete() else State.STOPPED

    def tick(self) -> None:
        """One round, if one can be played, and what comes between rounds."""
        if not self._work():
            self._stopwatch.enter(None)
            time.sleep(_IDLE_SECONDS)
        self._obey()
        self._saver.tend()
        if time.monotonic() - self._reported >= _REPORT_SECONDS:
            self._report()

    def _work(self) -> bool:
        """Do whatever comes next. False if there is nothing to do but wait."""
        if self._stopping:
            return False
        for job in self._evaluations.finished():
            self._conclude(job)
        if self._paused or self._waits_for_evaluation():
            return False
        if self._evaluation_due():
            self._begin_evaluation()
        elif self._complete():
            self._stop()
        elif self._accelerator.waiting:
            return False
        else:
            self._play_round()
        return True

    def _play_round(self) -> None:
        try:
            self._accelerator.prepare()
            start, refilling = time.perf_counter(), self._loop.steps_to_refill
            self._stopwatch.begin_round()
            now = self._accelerator.play_round()
            self._stopwatch.enter("upkeep")
            if not refilling:
                self._history.add_round(now, time.perf_counter() - start)
        except Diverged:
            raise
        except Exception:
            self._save_before_crash()
            raise

    def _save_before_crash(self) -> None:
        """Memory that has run out, or a part's fault, costs no training."""
        try:
            torch.cuda.empty_cache()
            self._history.stop_average_q()
            self._saver.save_now()
        except Exception:
            logging.getLogger("dqn_tui").exception("Saving before the end failed too.")
        self._reporter.update(step=self._loop.step, saved_step=self._saver.saved_step)

    def _evaluation_due(self) -> bool:
        """In each period, and for the last weights."""
        period, step = self._settings.eval_period_steps, self._loop.step
        evaluated = self._history.evaluated_step
        last_weights = step >= self._settings.steps and step > evaluated
        return period > 0 and (step // period > evaluated // period or last_weights)

    def _waits_for_evaluation(self) -> bool:
        """At the end, and if evaluations have fallen too far behind."""
        if self._evaluation_due():
            return self._evaluations.full
        return self._loop.step >= self._settings.steps and bool(self._evaluations.unfinished)

    def _complete(self) -> bool:
        return self._loop.step >= self._settings.steps and not (
            self._evaluation_due() or self._evaluations.unfinished
        )

    def _begin_evaluation(self) -> Job:
        self._history.evaluated_step = self._loop.step
        arrays = transfer.copy_out(self._loop.agent.online.state_dict())
        return self._evaluations.begin(WeightsCopy(self._loop.step, self._history.seconds, arrays))

    def _conclude(self, job: Job) -> None:
        title, error = f"Evaluation at step {units.count(job.copy.step)}", job.done.exception()
        if isinstance(error, Diverged):
            raise error
        if error:
            self._asked_for = None if job is self._asked_for else self._asked_for
            self._reporter.notify(f"{title} failed. {explain(error)}")
            return
        summary = scores.summarise(job.games.scores, self._paper)
        self._history.add_evaluation(job.copy, summary.mean, job.games, self._protocol)
        best = ", the best so far" if self._saver.offer_best(job.copy, summary.mean) else ""
        cut = f"; {job.games.cut} of {len(job.games.scores)} games cut short" if job.games.cut else ""
        self._reporter.notify(f"{title}: {summary.describe()}{best}{cut}. Protocol: {self._protocol}.")

    def _stop(self, reply: Future[Answer] | None = None) -> None:
        self._stopping, self._asked_for = True, None
        saved: Future[Answer] = Future()
        self._saver.request(reply=saved)
        if reply:
            # A save that fails is told at once. One that succeeds is told when the trainer has ended.
            saved.add_done_callback(
                lambda done: (
                    self._stop_replies.append(reply) if done.result().ok else reply.set_result(done.result())
                )
            )

    def _obey(self) -> None:
        commands = self._reporter.server.commands
        while not commands.empty():
            command, reply = commands.get()
            answer = self._carry_out(command, reply)
            self._report()
            if answer:
                reply.set_result(answer)

    def _carry_out(self, command: Command, reply: Future[Answer]) -> Answer | None:
        """The answer, unless it has to wait for the disk."""
        step, clock = self._loop.step, self._playback.clock
        match command.verb:
            case "save" | "checkpoint":
                self._saver.request(keep_weights=command.verb == "save", reply=reply)
            case "stop":
                self._stop(reply)
            case _ if self._stopping:
                return Answer(False, "The run is stopping; `dqn-tui resume` will continue it.")
            case "pause":
                self._paused = True
                return Answer(True, f"Paused at step {step:,}.")
            case "unpause":
                self._paused = False
                return Answer(True, f"Going on from step {step:,}.")
            case "evaluate":
                self._paused, unfinished = False, self._evaluations.unfinished
                self._asked_for = unfinished[0] if unfinished else self._begin_evaluation()
                return Answer(
                    True, f"Evaluating the weights of step {self._asked_for.copy.step:,}; training goes on."
                )
            case "train":
                self._paused, self._asked_for = False, None
                return Answer(True, "Back to training.")
            case "advance":
                if not self._paused:
                    return Answer(False, "Pause first, then step.")
                clock.advance()
                return Answer(True, "One step on.")
            case "speed":
                if command.value not in PLAYBACK_SPEEDS:
                    return Answer(False, f"The speeds are {PLAYBACK_SPEEDS}.")
                clock.speed = command.value
                return Answer(True, clock.describe())
        return None

    def _state(self) -> State:
        if self._stopping:
            return State.STOPPING
        if self._paused:
            return State.PAUSED
        if self._waits_for_evaluation():
            return State.EVALUATING
        if self._accelerator.waiting:
            return State.COMPILING
        warming_up = self._loop.steps_to_refill or self._loop.step < self._settings.warmup_steps
        return State.WARMING_UP if warming_up else State.TRAINING

    def _describe(self, job: Job) -> Evaluation:
        games = job.games
        return Evaluation(
            self._settings.eval_episodes, games.scores, games.cut, job.copy.step, self._protocol
        )

    def _report(self) -> None:
        history, playback, state = self._history, self._playback, self._state()
        self._reported = time.monotonic()
        self._reporter.check_directory(self._settings)
        if not self._stopping:
            self._saver.replace_if_deleted()
        if self._refilling:
            history.replay_size = int(self._loop.agent.replay.size)
            self._refilling = bool(self._loop.steps_to_refill)
        try:
            history.flush()
        except OSError as error:
            self._saver.report(error)
        if self._asked_for and self._asked_for.done.done() and not playback.watched:
            self._asked_for = None  # its scores stay up only for whoever asked
        shown = self._asked_for or (self._evaluations.unfinished[0] if state is State.EVALUATING else None)
        playback.clock.paused = self._paused
        playback.follow(shown.copy if shown else None)
        self._reporter.update(
            state=state,
            step=self._loop.step,
            seconds=history.seconds,
            steps_per_second=history.steps_per_second,
            score=history.score,
            replay_size=history.replay_size,
            playback_speed=playback.clock.speed,
            evaluation=self._describe(shown) if shown else None,
            saved_step=self._saver.saved_step,
            problem=self._saver.problem,
            verdict=self._monitor.verdict(state),
        )
