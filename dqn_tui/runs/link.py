"""The link to a live trainer: a Unix socket in a folder that only its owner can enter."""

import contextlib
import os
import queue
import socket
import stat
import threading
import time
from concurrent.futures import Future
from multiprocessing.connection import Connection
from pathlib import Path

import msgspec

from dqn_tui.runs import files
from dqn_tui.runs.directory import Run, is_remote, with_stall
from dqn_tui.runs.messages import Answer, Command, Latest, Look, State, Status, View
from dqn_tui.text.errors import UserError

_LOOK_SECONDS = 0.25  # the longest that a viewer is kept waiting for news
_PATIENCE_SECONDS = 3  # after which a viewer turns to the run's files
_MAX_REQUEST_BYTES = 1000
_REQUEST = msgspec.msgpack.Decoder(Command | Look)


def socket_folder() -> Path:
    """Under /tmp, which is short, local, the same in a batch job, and still there after a logout."""
    folder = Path(f"/tmp/dqn-tui-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise UserError(f"{folder} is not a folder that only you can enter; remove it.")
    return folder


def address(run: Run) -> Path:
    """By the directory's inode, which a new name does not change."""
    found = run.path.stat()
    return socket_folder() / f"{found.st_dev:x}-{found.st_ino:x}"


class Server:
    """The trainer's end. Viewers pull the latest status and view, so a slow one holds nobody up."""

    def __init__(self, run: Run, status: Status) -> None:
        self.commands: queue.SimpleQueue[tuple[Command, Future[Answer]]] = queue.SimpleQueue()
        self.status = status
        self._run, self._news = run, threading.Condition()
        self._view: View | None = None
        self._number = self._view_number = self._unanswered = 0
        self._last_watched = -float("inf")
        self._listen()

    def _listen(self) -> None:
        self._address = address(self._run)
        files.remove(self._address)
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.bind(str(self._address))
        self._socket.listen()
        threading.Thread(target=self._accept, args=(self._socket,), daemon=True).start()

    def keep_listening(self) -> None:
        """Cleaners of /tmp remove what is some days old, which a run may be."""
        if not self._run.lost and not address(self._run).exists():
            self._socket.shutdown(socket.SHUT_RDWR)
            self._listen()

    def seconds_unwatched(self) -> float:
        return time.monotonic() - self._last_watched

    def publish(self, news: Status | View) -> None:
        with self._news:
            self._number += 1
            if isinstance(news, View):
                self._view, self._view_number = news, self._number
            else:
                self.status = news
            self._news.notify_all()

    def close(self) -> None:
        files.remove(self._address)
        while not self.commands.empty():
            self.commands.get()[1].set_result(Answer(False, "The trainer has ended."))
        with self._news:
            self._news.wait_for(lambda: not self._unanswered, timeout=1)

    def _accept(self, listener: socket.socket) -> None:
        with listener, contextlib.suppress(OSError):
            while True:
                connection = Connection(listener.accept()[0].detach())
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: Connection) -> None:
        with connection, contextlib.suppress(OSError, EOFError, msgspec.DecodeError):
            while True:
                request = _REQUEST.decode(connection.recv_bytes(_MAX_REQUEST_BYTES))
                if isinstance(request, Look):
                    connection.send_bytes(msgspec.msgpack.encode(self._look(request)))
                else:
                    self._relay(request, connection)

    def _look(self, look: Look) -> Latest:
        with self._news:
            if look.pictures:
                self._last_watched = time.monotonic()
            self._news.wait_for(lambda: self._number != look.seen, _LOOK_SECONDS)
            fresh = look.pictures and self._view_number > look.seen
            return Latest(self._number, self.status, self._view if fresh else None)

    def _relay(self, command: Command, connection: Connection) -> None:
        answer: Future[Answer] = Future()
        with self._news:
            self._unanswered += 1
        try:
            self.commands.put((command, answer))
            connection.send_bytes(msgspec.msgpack.encode(answer.result()))
        finally:
            with self._news:
                self._unanswered -= 1
                self._news.notify_all()


def _connect(run: Run) -> Connection:
    with socket.socket(socket.AF_UNIX) as client:
        client.setblocking(False)  # a frozen trainer's queue of callers fills up
        client.connect(str(address(run)))
        client.setblocking(True)
        return Connection(client.detach())


def _reply[T](connection: Connection, kind: type[T]) -> T:
    return msgspec.msgpack.decode(connection.recv_bytes(), type=kind)


class Follower:
    """A viewer's end: the status from the link while there is one, and from the files otherwise."""

    def __init__(self, run: Run, pictures: bool) -> None:
        run.follow()
        self._run, self._pictures = run, pictures
        self._connection: Connection | None = None
        self._seen, self._asked, self._first = -1, False, True

    def next(self) -> Latest:
        """Waits a moment for news, so that it can be called in a loop."""
        first, self._first = self._first, False
        try:
            self._connection = self._connection or _connect(self._run)
            if not self._asked:
                self._connection.send_bytes(msgspec.msgpack.encode(Look(self._seen, self._pictures)))
            self._asked = not self._connection.poll(_PATIENCE_SECONDS)
            if not self._asked:
                latest = _reply(self._connection, Latest)
                self._seen = latest.number
                return msgspec.structs.replace(latest, status=with_stall(latest.status))
        except OSError, EOFError, UserError:
            self.close()
            time.sleep(0 if first else _LOOK_SECONDS / 2)
        return Latest(-1, self._run.status(), None)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection, self._seen, self._asked = None, -1, False


def status_of(run: Run) -> Status:
    """From the files, unless they show a stall: a full disk also leaves them standing still."""
    status = run.status()
    if status.state is not State.STALLED:
        return status
    with contextlib.closing(Follower(run, pictures=False)) as follower:
        return follower.next().status


def send(run: Run, command: Command) -> str:
    """Give a command, wait until it has been carried out, and return the trainer's answer."""
    with _reach(run) as connection:
        try:
            connection.send_bytes(msgspec.msgpack.encode(command))
            while not connection.poll(1):
                if (status := status_of(run)).state is State.STALLED:
                    raise UserError(f"{status.problem[:-1]}; wait, or kill it and run `dqn-tui resume`.")
            answer = _reply(connection, Answer)
        except OSError, EOFError:
            raise UserError(f"The trainer of {run} ended before it answered; see {run.log}.") from None
    if not answer.ok:
        raise UserError(answer.text)
    return answer.text


def _reach(run: Run) -> Connection:
    deadline = time.monotonic() + 10  # a trainer that has only just been started is not listening yet
    while True:
        status = run.status()
        if not status.state.alive:
            raise UserError(f"{run} is {status.state.lower()}, not running; `dqn-tui resume` continues it.")
        if is_remote(status):
            raise UserError(f"{run} is running on {status.host}, so it is read-only here; log in there.")
        try:
            return _connect(run)
        except OSError:
            if status.state is not State.STARTING or time.monotonic() > deadline:
                raise UserError(f"The trainer of {run} cannot be reached; only its owner can.") from None
            time.sleep(0.05)
