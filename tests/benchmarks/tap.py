"""A terminal that is cheap enough to watch a timed run through."""

import time

from tests.terminal import Terminal

SIZE = (120, 36)


class Tap(Terminal):
    """Only answers requests for the cursor, since emulating a terminal here would take a core's time."""

    def __init__(self, *arguments, **options):
        self.delivered = bytearray()
        super().__init__(*arguments, size=SIZE, COLORTERM="truecolor", **options)

    def deliver(self, stream, data):
        recent = self.delivered[-3:] + data
        self.delivered += data
        self.press("\x1b[1;1R" * recent.count(b"\x1b[6n"))

    def seconds_until(self, words, since=0):
        start = time.perf_counter()
        while self.delivered.find(words.encode(), since) < 0:
            assert time.perf_counter() - start < 30, words
            time.sleep(0.002)
        return time.perf_counter() - start

    def answer_seconds(self, key, words):
        since = len(self.delivered)
        self.press(key)
        return self.seconds_until(words, since)

    def pictures(self):
        """The line of recent values in this title moves on with each picture."""
        return self.delivered.count(b" Q-values ")

    def leave(self):
        self.press("d")
        self.process.wait()
