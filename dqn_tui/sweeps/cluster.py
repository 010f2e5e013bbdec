"""A sweep's cells as tasks on a Ray cluster. Ray places them, and retries those whose node is lost."""

import logging
import math
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from dqn_tui.config import extras, footprint
from dqn_tui.config.settings import Settings
from dqn_tui.sweeps import resources
from dqn_tui.sweeps.cell import Killed, run_cell
from dqn_tui.sweeps.directory import Sweep
from dqn_tui.sweeps.grid import Cell
from dqn_tui.text.errors import UserError, explain

_RETRIES = 20
_JOIN_SECONDS = 60
_GPU_CELL_CORES = 4
# A worker that exits kills its own children, but not theirs. So a shell stands between it and the cell,
# which then has time to save. The shell outlasts a signal to the whole job, and waits for the cell.
_SHELL = ("/bin/sh", "-c", 'trap : INT TERM USR1; "$@"; exit $?', "sh")


class _Unseen(UserError):
    """A node finds no sweep at the path that it was given."""


def check(address: str) -> None:
    """Ray itself would go on trying a wrong address for minutes."""
    extras.require("ray", "--ray")
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "//" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), timeout=5).close()
    except ValueError:
        raise UserError(
            f"--ray takes HOST:PORT, or auto on one of the cluster's nodes, not {address!r}."
        ) from None
    except OSError as error:
        cause = error.strerror or error
        raise UserError(f"No Ray cluster answers at {address} ({cause}); check `ray status`.") from None


def request(settings: Settings, gpu_bytes: int) -> tuple[Settings, dict[str, float]]:
    """The cell's settings on a cluster whose GPUs have this much memory, and what to ask Ray for."""
    on_gpu = settings.device != "cpu" and (gpu_bytes > 0 or settings.device != "auto")
    threads = settings.threads or (_GPU_CELL_CORES if on_gpu else 1)
    if not on_gpu:
        asked: dict[str, float] = {"num_cpus": threads, "memory": footprint.memory(settings)[0]}
        return msgspec.structs.replace(settings, device="cpu", threads=threads), asked
    fits = footprint.memory(settings, True, True)[1] <= gpu_bytes
    on_device = settings.replay_memory == "device" or (settings.replay_memory == "auto" and fits)
    memory, gpu_memory = footprint.memory(settings, True, on_device)
    share = math.floor(1e4 / max(1, gpu_bytes // gpu_memory)) / 1e4  # Ray counts in ten-thousandths
    place = "device" if on_device else "host" if gpu_bytes else settings.replay_memory
    # Ray shows each task only the GPU that it has a share of.
    placed = msgspec.structs.replace(settings, device="cuda", threads=threads, replay_memory=place)
    return placed, {"num_cpus": threads, "memory": memory, "num_gpus": share}


def _task(path: Path, cell: Cell) -> None:
    sweep = Sweep(path)
    sweep.follow()
    if not sweep.exists():
        raise _Unseen(f"{socket.gethostname()} cannot see {path}; give a --dir that all nodes share.")
    # Ray cancels a task by an interrupt, which a node that a script started with `&` would ignore.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    run_cell(sweep, cell, shell=_SHELL)


def _gpu_bytes() -> int | str:
    """Or why the node's GPU cannot be used, which Ray would bury in a traceback."""
    try:
        return max(resources.gpu_room(), default=0)
    except UserError as error:
        return f"On {socket.gethostname()}, {error}"


def _join(address: str, stopping: Callable[[], bool]) -> bool:
    """In a thread, because `auto` may find a cluster that has gone, and Ray waits many minutes for
    that. There, Ray also leaves SIGTERM alone. False means that the sweep was stopped first."""
    import ray

    joined: Future[object] = Future()

    def join() -> None:
        try:
            joined.set_result(ray.init(address, log_to_driver=False, logging_level=logging.ERROR))
        except Exception as error:
            joined.set_exception(error)

    threading.Thread(target=join, daemon=True).start()
    deadline = time.monotonic() + _JOIN_SECONDS
    while not wait([joined], timeout=0.2).done:
        if stopping():
            return False
        if time.monotonic() > deadline:
            raise UserError(f"No Ray cluster answers at {address}; check `ray status`.")
    if error := joined.exception():
        raise UserError(f"Cannot join the Ray cluster at {address} ({explain(error)}).")
    return True


def schedule(
    sweep: Sweep,
    cells: Sequence[Cell],
    address: str,
    stopping: Callable[[], bool],
    note: Callable[[str], None],
) -> Iterator[tuple[Cell, str]]:
    """Yields each cell as it ends, with why it failed, if it did."""
    import ray

    if not _join(address, stopping):
        return
    try:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        gpu_bytes = 0
        if any("GPU" in node for node in nodes) and any(cell.settings.device != "cpu" for cell in cells):
            note("Waiting for a GPU of the cluster, to see its size.")
            probe: Any = ray.remote(num_cpus=0, num_gpus=0.01)(_gpu_bytes).remote()
            while not ray.wait([probe], timeout=0.2)[0]:
                if stopping():
                    return
            if isinstance(answer := ray.get(probe), str):
                raise UserError(answer)
            gpu_bytes = int(answer)
        retrying: dict[str, Any] = {"max_retries": _RETRIES, "retry_exceptions": [Killed]}
        task: Any = ray.remote(**retrying)(_task)
        too_large = 0
        for _, asked in (request(cell.settings, gpu_bytes) for cell in cells):
            needs = {"CPU": asked["num_cpus"], "memory": asked["memory"], "GPU": asked.get("num_gpus", 0)}
            too_large += not any(all(node.get(kind, 0) >= needs[kind] for kind in needs) for node in nodes)

        def submit(cell: Cell, path: Path) -> Any:
            settings, asked = request(cell.settings, gpu_bytes)
            return task.options(name=cell.name, **asked).remote(path, Cell(cell.name, settings))

        waiting = f" {too_large} cells wait for a larger node; see --threads and --replay-capacity."
        note(f"On the Ray cluster at {address}." + (waiting if too_large else ""))
        yield from _collect(sweep, cells, submit, stopping)
    finally:
        ray.shutdown()


def _collect(
    sweep: Sweep, cells: Sequence[Cell], submit: Callable[[Cell, Path], Any], stopping: Callable[[], bool]
) -> Iterator[tuple[Cell, str]]:
    """A task that was still queued when the sweep was renamed is sent again, with the new path."""
    import ray

    path, cancelled = sweep.path.resolve(), False
    pending = {submit(cell, path): (cell, path) for cell in cells}
    while pending:
        if stopping() and not cancelled:
            cancelled = True
            for result in pending:
                ray.cancel(result)
        for result in ray.wait(list(pending), timeout=0.2)[0]:
            (cell, sent), cause = pending.pop(result), None
            try:
                ray.get(result)
            except ray.exceptions.RayError as error:
                cause = None if cancelled else getattr(error, "cause", error)
            if isinstance(cause, _Unseen) and (path := sweep.path.resolve()) != sent:
                pending[submit(cell, path)] = (cell, path)
            else:
                yield cell, explain(cause) if cause else ""
