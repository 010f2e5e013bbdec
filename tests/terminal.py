"""A real pseudo-terminal with an emulator on the far end, which can be given a slow link."""

import contextlib
import fcntl
import os
import queue
import re
import select
import struct
import subprocess
import termios
import threading
import time

from tests import harness
from tests.window import Stream, Window

_OF_THE_TERMINAL = ("COLORTERM", "NO_COLOR", "COLUMNS", "LINES", "STY", "TMUX")
CELL = (8, 17)
_CELL_SIZE = {"\x1b[16t": f"\x1b[6;{CELL[1]};{CELL[0]}t"}
# What a kind of terminal answers, as kitty 0.26, xterm 379 and VTE 0.70 do.
ANSWERS = {
    "kitty": _CELL_SIZE
    | {"\x1b[>q": "\x1bP>|kitty(0.26.5)\x1b\\", "\x1b_Ga=q": "\x1b_Gi=1;OK\x1b\\", "\x1b[c": "\x1b[?62;c"},
    "sixel": _CELL_SIZE | {"\x1b[?1;1;0S": "\x1b[?1;0;1024S", "\x1b[c": "\x1b[?63;1;2;4;6;9;15;16;22;28c"},
    "sextants": {"\x1b[>c": "\x1b[>65;7006;1c", "\x1b[c": "\x1b[?65;1;9c"},
    "blocks": {},
}
_QUESTION = re.compile(rb"\x1b(?:\[>?[cq]|\[16t|\[\?1;1;0S|_Ga=q)")


class Terminal:
    """Like SSH, it takes output as fast as it comes, and delivers it at `bytes_per_second`."""

    def __init__(
        self,
        *arguments,
        size=(80, 24),
        bytes_per_second=None,
        controlling=True,
        utf8=True,
        stderr=None,
        command=harness.COMMAND,
        kind="blocks",
        **environment,
    ):
        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        self.screen, self.output = Window(*size, CELL), bytearray()
        self._answers = ANSWERS[kind]
        self.screen.write_process_input = self.press
        self._rate, self._utf8 = bytes_per_second, utf8
        self._lock = threading.Lock()
        self._link = queue.SimpleQueue()
        self._open = True
        inherited = {name: value for name, value in os.environ.items() if name not in _OF_THE_TERMINAL}
        self.process = subprocess.Popen(
            [*(["setsid", "--ctty"] if controlling else ["setsid"]), *command, *map(str, arguments)],
            stdin=slave,
            stdout=slave,
            stderr=stderr or slave,
            env=inherited | {"TERM": "xterm-256color", "LANG": "C.UTF-8"} | environment,
        )
        harness.started.append(self.process)
        os.close(slave)
        os.set_blocking(self._master, False)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        threading.Thread(target=self._deliver, daemon=True).start()

    def _read(self):
        with contextlib.suppress(OSError):
            while self._open:
                if select.select([self._master], [], [], 0.05)[0]:
                    data = os.read(self._master, 256 if self._rate else 65536)
                    self.output += data
                    self._link.put((time.monotonic(), data))
        self._link.put(None)

    def _deliver(self):
        stream, free_at, recent = Stream(self.screen), 0, b""
        stream.use_utf8 = self._utf8
        for sent, data in iter(self._link.get, None):
            if self._rate:
                free_at = max(free_at, sent) + len(data) / self._rate
                time.sleep(max(0, free_at - time.monotonic()))
            recent = recent[-16:] + data
            for question in _QUESTION.finditer(recent):
                if question.end() > len(recent) - len(data):
                    self.press(self._answers.get(question[0].decode(), ""))
            self.deliver(stream, data)

    def deliver(self, stream, data):
        with self._lock:
            stream.feed(data)

    def lines(self):
        with self._lock:
            rows = [self.screen.buffer[y] for y in range(self.screen.lines)]
            return ["".join(row[x].data for x in range(self.screen.columns)) for row in rows]

    def text(self):
        return "\n".join(self.lines())

    def pixels(self):
        with self._lock:
            return self.screen.pixels()

    def resize(self, columns, lines):
        with self._lock:
            self.screen.resize(lines, columns)
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))

    def press(self, keys):
        if self._open:
            with contextlib.suppress(OSError):
                os.write(self._master, keys.encode(errors="surrogateescape"))

    def wait_for(self, words):
        try:
            harness.wait_for(lambda: words in self.text())
        except AssertionError:
            raise AssertionError(f"{words!r} never showed on:\n{self.text()}") from None

    def hang_up(self):
        self._open = False
        self._reader.join()
        os.close(self._master)
