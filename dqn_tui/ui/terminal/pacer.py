"""How much may be sent to the terminal without delaying the answer to the next key.

A write succeeds long before it is seen: SSH and TCP hold seconds of a slow link's output. So each update
ends by asking for the cursor's position, and the reply tells when the update really arrived.
"""

import math
from collections import deque

REQUEST = "\x1b[6n"
_QUEUE_SECONDS = 0.06  # of waiting, beyond the link's own round trip, that is put up with
_LOST_SECONDS = 3
_LEAST_BYTES, _MOST_BYTES = 1000, 200_000


class Pacer:
    def __init__(self) -> None:
        self._in_flight: deque[tuple[float, int]] = deque(maxlen=100)
        self._unrequested = 0
        self._window = 4.0 * _LEAST_BYTES
        self._round_trip = math.inf  # until the terminal shows that it replies, nothing is held back

    @property
    def waiting(self) -> bool:
        return bool(self._in_flight) and self._round_trip < math.inf

    def _room(self) -> float:
        return self._window - self._unrequested - sum(size for _, size in self._in_flight)

    def allowance(self, now: float) -> float:
        """Bytes that may be sent now."""
        if self._round_trip == math.inf:
            return math.inf
        if self._in_flight and now - self._in_flight[0][0] > _LOST_SECONDS:
            self._in_flight.clear()
        # On a long link the window is spread over the round trip: sent at once, it would be a queue.
        return min(self._room(), self._window * _QUEUE_SECONDS / max(self._round_trip, _QUEUE_SECONDS))

    def spend(self, size: int) -> None:
        self._unrequested += size

    def requested(self, now: float) -> None:
        self._in_flight.append((now, self._unrequested))
        self._unrequested = 0

    def replied(self, now: float) -> None:
        if not self._in_flight:
            return
        was_full = self._room() < self._window / 2
        sent, size = self._in_flight.popleft()
        self._round_trip = min(self._round_trip, now - sent)
        if now - sent - self._round_trip > _QUEUE_SECONDS:
            self._window = max(_LEAST_BYTES, self._window - size / 4)
        elif was_full:
            self._window = min(_MOST_BYTES, self._window + size / 4)
