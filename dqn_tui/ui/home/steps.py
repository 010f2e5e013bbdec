"""The questions that lead up to a command. Each has one line to type in, and may have a list to pick from."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from dqn_tui.agents import bundled
from dqn_tui.atari import games, scores
from dqn_tui.atari.protocol import Protocol
from dqn_tui.config.presets import PRESETS
from dqn_tui.ui.home.actions import Request

_PRESETS = {
    "nature": "the DQN of Mnih et al. 2015; it takes millions of steps",
    "fast": "the same network, tuned to learn within minutes",
    "rainbow": "the six extensions of Hessel et al. 2018",
    "drqn": "an LSTM in place of stacked screens",
    "btr": "Beyond The Rainbow, for the highest scores; it needs a GPU",
    "curious": "fast, with a bonus for novelty where rewards are rare",
}
_FIRST_GAMES = ("Pong", "Breakout", "SpaceInvaders")


class Choice(NamedTuple):
    name: str
    note: str
    request: Request  # as far as it is known once this is picked


class Step(NamedTuple):
    title: str
    placeholder: str
    choices: Callable[[str], Sequence[Choice]]  # given what has been typed
    then: Callable[[Request], Step] | None = None  # without one, enter runs the command
    listed: bool = True  # otherwise there is one choice, and no list
    typed: str = ""


def confirm(title: str, request: Request, example: str = "") -> Step:
    """The last look at a command, where options can be added."""
    return Step(
        title,
        "more options" + (f", such as {example}" if example else ", if any"),
        lambda typed: [Choice("", "", request._replace(options=typed))],
        listed=False,
        typed=request.options,
    )


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _among(choices: Sequence[Choice]) -> Callable[[str], Sequence[Choice]]:
    """Those that have the typed letters, led by the game that they spell, and by those that begin so."""

    def fitting(typed: str) -> Sequence[Choice]:
        letters, meant = _letters(typed), games.meant(typed)
        found = [choice for choice in choices if letters in choice.name.lower() or choice.name == meant]
        return sorted(
            found, key=lambda choice: (choice.name != meant, not choice.name.lower().startswith(letters))
        )

    return fitting


def new_run(display: tuple[str, ...]) -> Step:
    def last_look(request: Request) -> Step:
        return confirm(
            "New run", request._replace(words=(*request.words, *display)), "--name mine --steps 2M"
        )

    def preset(request: Request) -> Step:
        choices = [
            Choice(name, _PRESETS.get(name, ""), Request((*request.words, "--preset", name)))
            for name in PRESETS
        ]
        return Step("New run: which agent?", "type to narrow the list", _among(choices), last_look)

    def published(game: str) -> str:
        paper = scores.reference(game, Protocol())
        return paper.describe() if paper else ""

    names = dict.fromkeys((*_FIRST_GAMES, *games.roms()))
    choices = [Choice(name, published(name), Request(("--game", name))) for name in names]
    return Step("New run: which game?", "type to narrow the list", _among(choices), preset)


def bundled_agents(display: tuple[str, ...]) -> list[Choice]:
    return [Choice(game, "", Request(("watch", "--game", game, *display))) for game in bundled.by_game()]


def watch_bundled(display: tuple[str, ...]) -> Step:
    return Step("Watch a trained agent", "type to narrow the list", _among(bundled_agents(display)))
