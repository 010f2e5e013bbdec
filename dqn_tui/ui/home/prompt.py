"""The box that asks a `Step`'s question, and shows the command that enter will run."""

import asyncio
from collections.abc import Callable, Sequence

from rich.segment import Segment, Segments
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import DataTable, Input, Static

from dqn_tui.ui import look
from dqn_tui.ui.home.actions import Request
from dqn_tui.ui.home.steps import Choice, Step

_LISTED = 8
_MOVES = {"up": -1, "down": 1, "pageup": -_LISTED, "pagedown": _LISTED}


def command_line(request: Request | None) -> Text:
    return Text.assemble(("$ ", look.QUIET), (str(request), look.STRONG)) if request else Text()


class Field(Input):
    """An input that offers each key to `press` first, in turn with the letters that are typed around it."""

    def __init__(self, press: Callable[[str], bool], changed: Callable[[], None]) -> None:
        self._press, self._changed = press, changed
        super().__init__(compact=True, select_on_focus=False)
        self.cursor_blink = False

    def on_key(self, event: events.Key) -> None:
        if event.key == "backspace":  # whose binding would wait behind the letters that follow it
            self.action_delete_left()
        elif not self._press(event.key):
            return
        event.stop()
        event.prevent_default()

    async def caught_up(self) -> None:
        """Returns once it has dealt with the keys that it has been sent."""
        done = asyncio.Event()
        if self.call_later(done.set):
            await done.wait()

    def after(self, sign: str) -> Horizontal:
        return Horizontal(Static(Text(sign, look.BLUE + look.STRONG)), self, classes="field")

    def watch_value(self) -> None:
        if self.is_mounted:
            self._changed()


class Menu(DataTable[Segments], can_focus=False):
    def __init__(self) -> None:
        super().__init__(show_header=False, cursor_type="row")

    def offer(self, choices: Sequence[Choice]) -> None:
        self.clear(columns=True).add_column("", width=self.app.size.width)
        indent = max((len(choice.name) for choice in choices), default=0) + 2
        for name, note, _ in choices:
            self.add_row(Segments([Segment(name.ljust(indent)), Segment(note, look.QUIET)]))


class Prompt(Vertical):
    """Part of the one screen: pushing another would send the whole terminal again, over any slow link."""

    def __init__(self, answered: Callable[[Request | None], None]) -> None:
        super().__init__()
        self._answered = answered
        self._steps: list[Step] = []
        self._choices: Sequence[Choice] = ()
        self._field, self._command = Field(self._press, self._narrow), Static()
        self._list, self.display = Menu(), False

    def compose(self) -> ComposeResult:
        yield from (self._list, self._command, self._field.after(">"))

    def ask(self, step: Step) -> None:
        self._steps.append(step)
        self.display, self._list.display = True, step.listed
        self.border_title = Text(step.title, look.STRONG)
        enter = "goes on" if step.then else "runs this"
        self.border_subtitle = f"enter {enter} · escape {'goes back' if self._steps[1:] else 'cancels'}"
        self._field.placeholder, self._field.value = step.placeholder, step.typed
        self._field.action_end()
        self._narrow()
        self.screen.set_focus(self._field)

    def _narrow(self) -> None:
        if not self._steps:
            return
        choices = self._steps[-1].choices(self._field.value)
        if self._steps[-1].listed and choices != self._choices:
            self._list.offer(choices)
        self._choices = choices
        self._show_command()

    @property
    def _request(self) -> Request | None:
        index = self._list.cursor_row if self._steps[-1].listed else 0
        return self._choices[index].request if self._choices else None

    def _show_command(self) -> None:
        self._command.update(command_line(self._request) or Text("Nothing has that name.", look.AMBER))

    def _press(self, key: str) -> bool:
        if not self._steps:
            return True
        if key in _MOVES:
            self._list.move_cursor(row=self._list.cursor_row + _MOVES[key])
            self._show_command()
        elif key == "escape":
            self._steps.pop()
            self.ask(self._steps.pop()) if self._steps else self.close(None)
        elif key == "enter" and (request := self._request):
            if then := self._steps[-1].then:
                self.ask(then(request))
            elif problem := request.problem:
                self._command.update(Text.assemble(command_line(request), (f"\n{problem}", look.AMBER)))
            else:
                self.close(request)
        return key in (*_MOVES, "escape", "enter", "tab", "shift+tab")

    def close(self, request: Request | None) -> None:
        self._steps.clear()
        self.display = False
        self._answered(request)
