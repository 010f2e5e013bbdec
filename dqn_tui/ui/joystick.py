"""A joystick made of keys that are only ever heard going down.

A key that is held is sent once, again after a delay of about half a second, and then some thirty times a
second. Pressing another key ends its repeats, though it is still down. So a direction lasts through that
delay, ends soon after its repeats do, and is carried along for as long as the button keeps coming.
"""

import math
from collections.abc import Sequence

_DIRECTIONS = {
    "LEFT": "left a 4",
    "RIGHT": "right d 6",
    "UP": "up w 8",
    "DOWN": "down s 2",
    "UPLEFT": "7 home",
    "UPRIGHT": "9 pageup",
    "DOWNLEFT": "1 end",
    "DOWNRIGHT": "3 pagedown",
    "": "x 5",
}
_KEYS = {key: direction for direction, keys in _DIRECTIONS.items() for key in keys.split()}
_VERTICAL, _HORIZONTAL = ("UP", "DOWN"), ("LEFT", "RIGHT")
_REPEAT_SECONDS = 0.12  # keys that come sooner than this are repeats, with some room for a link's jitter
_CHORD_SECONDS = 0.08  # within which two keys count as pressed together
_USUAL_DELAY, _LONGEST_DELAY, _MARGIN = 0.5, 0.75, 0.04


class Joystick:
    def __init__(self, game: str, action_names: Sequence[str]) -> None:
        self._names = action_names
        # Pong's paddle goes up for RIGHT and down for LEFT.
        self._aliases = {"UP": "RIGHT", "DOWN": "LEFT"} if game == "Pong" else {}
        self.auto_fire, self._delay = False, _USUAL_DELAY
        self._key, self._pressed, self._gap, self._repeating = "", -math.inf, math.inf, False
        self._direction, self._direction_until = "", -math.inf
        self._fire_until, self._fire_carried = -math.inf, False
        self._nudge = self._shot = False  # owed to the next step, however soon or late that comes

    def press(self, key: str, now: float) -> bool:
        """Says whether the key is one of the joystick's."""
        plain = key.removeprefix("shift+").lower()
        if key == "f":
            self.auto_fire = not self.auto_fire
            return True
        if plain not in _KEYS and key not in ("space", "0"):
            return False
        since, same = now - self._pressed, key == self._key
        chord = since < _CHORD_SECONDS and not self._repeating
        button_held = now < self._fire_until and (self._repeating or self._fire_carried or chord)
        self._repeating = same and since < _REPEAT_SECONDS
        if self._repeating and _REPEAT_SECONDS < self._gap < _LONGEST_DELAY:
            self._delay = self._gap  # this keyboard's own
        self._key, self._pressed, self._gap = key, now, since if same else math.inf
        until = now + (_REPEAT_SECONDS if self._repeating else self._delay + _MARGIN)
        moving = now < self._direction_until

        if plain not in _KEYS:
            self._shot, self._fire_until, self._fire_carried = True, now + _REPEAT_SECONDS, False
            self._direction_until = until if moving else self._direction_until
            return True
        direction = self._aliases.get(_KEYS[plain], _KEYS[plain])
        if moving and same and direction in self._direction:
            direction = self._direction
        elif moving and chord:
            pair = (direction, self._direction)
            direction = next((v + h for v in _VERTICAL for h in _HORIZONTAL if {v, h} == {*pair}), direction)
        self._direction, self._nudge = direction, True
        self._direction_until = until if plain == key else -math.inf
        self._fire_carried = bool(direction) and button_held
        if self._fire_carried:
            self._fire_until = until
        return True

    def take(self, now: float) -> int:
        """The action for the step that is about to be taken: the nearest that the game has."""
        direction = self._direction if self._nudge or now < self._direction_until else ""
        fire = "FIRE" if self.auto_fire or self._shot or now < self._fire_until else ""
        parts = [part for part in (*_HORIZONTAL, *_VERTICAL) if part in direction]
        wishes = [move + fire for move in (direction, *parts)]
        wishes += [*([fire] if self._shot else []), direction, *parts, fire]
        self._nudge = self._shot = False
        return next((self._names.index(wish) for wish in wishes if wish in self._names), 0)
