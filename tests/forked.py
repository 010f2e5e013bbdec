"""The command as a real process that is forked from one which has imported PyTorch, to save seconds each."""

import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys

from dqn_tui.atari import console

console.cartridge("Breakout")  # once, for all that are forked

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["dqn_tui.trainer.trainer", "dqn_tui.agents.evaluate", "tests.forked"])


def _main(arguments, folder, environment, out, err):
    from dqn_tui.cli import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(out.fileno(), 1)
    os.dup2(err.fileno(), 2)
    sys.argv = ["dqn-tui", *arguments]
    main()


class Forked:
    """As much of `subprocess.Popen` as the tests use. Errors go to `stdout` too, unless kept `apart`."""

    def __init__(self, arguments, apart=False):
        pipes = [_CONTEXT.Pipe(duplex=False) for _ in range(1 + apart)]
        self.args = list(map(str, arguments))
        given = (self.args, os.getcwd(), dict(os.environ), pipes[0][1], pipes[-1][1])  # noqa: PTH109
        self._process = _CONTEXT.Process(target=_main, args=given)
        self._process.start()
        self.pid = self._process.pid
        self.stdout, self.stderr, *_ = [*(os.fdopen(os.dup(ours.fileno())) for ours, _ in pipes), None]
        for ends in pipes:
            for end in ends:
                end.close()

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def communicate(self, timeout=120):
        """For output that fits in a pipe."""
        self.wait(timeout)
        return self.stdout.read(), self.stderr and self.stderr.read()

    def send_signal(self, number):
        if self.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)
