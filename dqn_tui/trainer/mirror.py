"""Keeping a run's mirror going. It is a process of its own, so no fault or hang in it can reach training."""

import contextlib
import subprocess
import threading
from collections.abc import Callable

from dqn_tui.config.processes import Process
from dqn_tui.runs import mirroring
from dqn_tui.runs.directory import Run
from dqn_tui.text import errors

RETRY_SECONDS = 300
PATIENCE_SECONDS = 10  # at the end, since a batch job takes its processes with it


class Mirror:
    def __init__(self, run: Run, notify: Callable[[str], None]) -> None:
        self._run, self._notify, self._last_notice = run, notify, ""
        self._process: subprocess.Popen[bytes] | None = None
        self._closed, self._lock = threading.Event(), threading.Lock()
        self._tender: threading.Thread | None = None

    def start(self) -> None:
        """If the user asked for one. The history must by now have been cut back to the checkpoint."""
        if project := mirroring.chosen(self._run):
            self._spawn(project)
            self._tender = threading.Thread(target=self._tend, args=(project,), daemon=True)
            self._tender.start()
        elif project is None and mirroring.read(self._run):
            self._notify("This run had a mirror on Weights & Biases; nothing is sent until you give --wandb.")

    def _spawn(self, project: str) -> None:
        try:
            with self._lock, self._run.log.open("ab") as log:
                self._process = None
                if not self._closed.is_set():
                    command, pipe = Process.MIRROR.command(str(self._run.path), project), subprocess.PIPE
                    self._process = subprocess.Popen(
                        command, bufsize=0, stdin=pipe, stdout=pipe, stderr=log, start_new_session=True
                    )
        except OSError as error:
            self._tell(failure(error))

    def _tend(self, project: str) -> None:
        """Pass on what the mirror says, and start it again if it ends."""
        while True:
            if (process := self._process) and process.stdout:
                with process:
                    for line in process.stdout:
                        self._tell(line.decode(errors="replace").strip())
                if process.returncode < 0:
                    self._tell(failure(errors.UserError("Its process was killed.")))
            if self._closed.wait(RETRY_SECONDS):
                return
            self._spawn(project)

    def _tell(self, text: str) -> None:
        with self._lock:
            if text != self._last_notice:
                self._notify(text)
            self._last_notice = text

    def close(self, crashed: bool) -> None:
        """Let it send the last rows. If it needs longer, it goes on alone."""
        with self._lock:
            self._closed.set()
        if (process := self._process) and process.stdin:
            with contextlib.suppress(OSError, ValueError), process.stdin:  # it may have ended
                process.stdin.write(b"" if crashed else b"\n")
        if self._tender:
            self._tender.join(PATIENCE_SECONDS)
        with self._lock:
            self._notify = lambda text: None


def failure(error: BaseException) -> str:
    cause = errors.explain(error).rstrip(".")
    return f"Weights & Biases: {cause}. Training is not affected, and the mirror will try again."
