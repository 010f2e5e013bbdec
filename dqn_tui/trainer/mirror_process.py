"""The process that `Mirror` starts. It sends the history to Weights & Biases, and each line that it prints
is a notice. Its input closes when the trainer ends, after one byte unless the trainer crashed or was killed.
"""

import contextlib
import os
import sys
import time
import traceback
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, NoReturn

import msgspec

from dqn_tui.config import extras, processes
from dqn_tui.runs import labels, locks, metrics, mirroring
from dqn_tui.runs.directory import Run
from dqn_tui.runs.mirroring import Record
from dqn_tui.runs.points import Points
from dqn_tui.text.errors import UserError
from dqn_tui.trainer.mirror import failure

_POLL_SECONDS = 2
_SETTLE_SECONDS = 30  # the client holds rows in memory for 15, and a kill would lose them
_FINISH_SECONDS = 120  # after the trainer has ended
# The client would otherwise also send the command line, the packages, the git state and the machine's load.
_ONLY_WHAT_IS_LOGGED: dict[str, Any] = {
    "console": "off",
    "disable_code": True,
    "disable_git": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_disable_machine_info": True,
    "x_save_requirements": False,
}


def _open(run: Run, record: Record) -> Any:
    extras.require("wandb", "The mirror")
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    team, _, project = record.project.rpartition("/")
    remote = wandb.init(
        entity=team or None,
        project=project,
        id=record.id,
        resume="allow",
        name=labels.label(run),
        config=run.settings().values(),
        allow_val_change=True,
        dir=os.environ.get("WANDB_DIR") or run.path,
        settings=wandb.Settings(silent=True, **_ONLY_WHAT_IS_LOGGED),
    )
    remote.define_metric("*", step_metric="global_step")
    return remote


def _send(points: Points, remote: Any, sent: Record) -> Record:
    """W&B takes nothing back, so steps that are played again after a kill are not sent twice."""
    for row, scalars in points.new():
        if isinstance(row, metrics.Eval) and row.time not in sent.evaluations:
            sent = msgspec.structs.replace(sent, evaluations=(*sent.evaluations, row.time))
        elif isinstance(row, metrics.Train) and row.step > sent.step:
            sent = msgspec.structs.replace(sent, step=row.step)
        else:
            continue
        remote.log({"global_step": row.step, "time/time_elapsed": row.time, **scalars})
    return sent


def _mirror(run: Run, project: str, ended: Future[bytes], notices: int) -> None:
    while locks.take(run.path / "wandb.lock") is None:  # the last trainer's mirror is still sending
        pass
    if not (sent := mirroring.read(run)):
        raise UserError(f"{run.path / mirroring.FILE} is gone; resume with --wandb to begin a new mirror.")
    sent = sent if sent.project == project else Record(sent.id, project)
    remote, points, last = _open(run, sent), Points(run), False
    _say(notices, f"Mirroring to Weights & Biases: {f'{project}, offline' if remote.offline else remote.url}")
    settling, since = sent, time.monotonic()
    while not last:
        last = ended.done()
        sent = _send(points, remote, sent)
        if time.monotonic() - since > _SETTLE_SECONDS:
            _note(run, settling)
            settling, since = sent, time.monotonic()
        wait([ended], _POLL_SECONDS)
    remote.finish(exit_code=0 if ended.result() else 1)
    _note(run, sent)


def _note(run: Run, sent: Record) -> None:
    with contextlib.suppress(OSError):  # a full disk, which the trainer reports
        mirroring.write(run, sent)


def _say(notices: int, text: str) -> None:
    with contextlib.suppress(OSError):  # the trainer has ended
        os.write(notices, f"{text}\n".encode(errors="replace"))


def _give_up_after(ended: Future[bytes]) -> None:
    ended.result()
    time.sleep(_FINISH_SECONDS)
    os._exit(1)


def main() -> NoReturn:
    processes.ignore_signals()
    notices = os.dup(1)
    os.dup2(2, 1)  # what the client prints goes to the log
    run, threads = Run(Path(sys.argv[1])), ThreadPoolExecutor()
    run.follow()
    ended = threads.submit(os.read, 0, 1)
    threads.submit(_give_up_after, ended)
    try:
        _mirror(run, sys.argv[2], ended, notices)
    except Exception as error:
        _say(notices, failure(error))
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    main()
