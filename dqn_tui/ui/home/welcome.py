"""What a newcomer sees in place of an empty table."""

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Static

from dqn_tui.ui import look
from dqn_tui.ui.home import steps
from dqn_tui.ui.home.actions import Request
from dqn_tui.ui.home.prompt import Menu
from dqn_tui.ui.home.steps import Choice


class Welcome(Vertical):
    def __init__(self, display: tuple[str, ...]) -> None:
        super().__init__()
        self._choices = [
            *(
                Choice(f"Watch a trained agent play {game}", "", request)
                for game, _, request in steps.bundled_agents(display)
            ),
            Choice(
                "Watch an agent learn Pong from nothing",
                "",
                Request(("--game", "Pong", "--preset", "fast", *display)),
            ),
            Choice("Walk through one update of DQN, a key at a time", "", Request(("explain", *display))),
            Choice(
                "Play Breakout yourself", "", Request(("play", "--game", "Breakout", *display), prints=True)
            ),
        ]
        self.table = Menu()

    @property
    def request(self) -> Request:
        return self._choices[self.table.cursor_row].request

    def compose(self) -> ComposeResult:
        yield Static(Text("Watch the DQN of Mnih et al. (2015) learn to play Atari.", look.STRONG))
        yield Static(Text("You have no runs yet. Once you do, they are listed here.", look.QUIET))
        yield self.table
        yield Static(Text.assemble("Or press ", ("n", look.BLUE + look.STRONG), " to train on any game."))

    def on_mount(self) -> None:
        self.table.offer(self._choices)
