"""The home screen's keys, and what they lead to."""

import functools
import os
import subprocess
import threading
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.filter import LineFilter
from textual.screen import Screen
from textual.widgets import DataTable, Static

from dqn_tui.listing.summary import READING, Summary
from dqn_tui.listing.survey import ENDED, Survey
from dqn_tui.runs import registry
from dqn_tui.text import units
from dqn_tui.ui import look
from dqn_tui.ui.home import steps, words
from dqn_tui.ui.home.actions import ACTIONS, Action, Request, objection, usual_options
from dqn_tui.ui.home.plain import Plain
from dqn_tui.ui.home.prompt import Field, Prompt, command_line
from dqn_tui.ui.home.table import RunTable
from dqn_tui.ui.home.view import View, name_of
from dqn_tui.ui.home.welcome import Welcome
from dqn_tui.ui.terminal.app import TerminalApp

_TICK_SECONDS, _NOTICE_SECONDS = 0.05, 6


class Home(TerminalApp):
    """Closes with `request` set if a command is to have the terminal."""

    CSS_PATH = Path(__file__).with_name("home.tcss")
    ALLOW_SELECT, AUTO_FOCUS = False, None
    # With priority, a key has had its effect before the next is looked at, however fast they come.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key, action, priority=True)
        for key, action in (
            *((action.key, f"command('{action.verb}')") for action in ACTIONS.values() if action.key),
            *((key, action) for key, action, _ in words.OWN_ACTIONS),
            *(("down,j", "move(1)"), ("pagedown", "move(0, 1)"), ("end", "move(1_000_000)")),
            *(("up,k", "move(-1)"), ("pageup", "move(0, -1)"), ("home", "move(-1_000_000)")),
            *(("left", "fold(True)"), ("right", "fold(False)")),
            *(("?", "help"), ("escape", "escape"), ("q", "back_out"), ("ctrl+c,ctrl+q", "leave")),
        )
    ]

    def __init__(self, survey: Survey, view: View, plain: bool = False) -> None:
        super().__init__()
        self.theme, self.animation_level = "ansi-dark", "none"
        self.request: Request | None = None
        self._survey, self._view = survey, view
        self._ascii, self._plain = plain or os.environ.get("TERM") == "linux", False
        self._seen: object = None
        self._notice: tuple[str, float] = ("", 0)  # and when it goes
        self._table, self._welcome, self._prompt = RunTable(), Welcome(view.display), Prompt(self._run)
        self._filter = Field(self._press_in_filter, self._narrow)
        self._filter_line = self._filter.after("/")
        self._heading, self._details, self._keys, self._help = (
            Static(id=name) for name in ("heading", "details", "keys", "help")
        )

    def compose(self) -> ComposeResult:
        self._welcome.display = self._help.display = False
        self._filter.placeholder, self._filter.value = "words of a name, game or state", self._view.filter
        self._filter_line.display = bool(self._view.filter)
        yield from (self._heading, self._table, self._welcome, self._filter_line, self._details, self._keys)
        yield from (self._prompt, self._help)

    def on_mount(self) -> None:
        self.report_mouse(False)
        self._help.border_title, self._help.border_subtitle = "Help", "escape closes"
        self.tick()
        self.set_interval(_TICK_SECONDS, self.tick)
        if (refused := self._view.refused) and refused.options:
            self._prompt.ask(steps.confirm("Try again", refused))

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *([Plain()] if self._plain else [])]

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        for action in ACTIONS.values():
            title = f"{action.verb.title()}: {action.description}"
            yield SystemCommand(title, "", functools.partial(self.action_command, action.verb))
        for _, name, description in words.OWN_ACTIONS:
            yield SystemCommand(f"{name.title()}: {description}", "", getattr(self, f"action_{name}"))
        yield SystemCommand("Quit", "", self.action_leave)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """While something is being typed, keys are letters."""
        if self.leaving or action in ("focus_next", "focus_previous"):
            return False
        typing = len(self.screen_stack) > 1 or isinstance(self.focused, Field)
        if self._help.display:
            return action in ("help", "escape", "back_out", "leave")
        return action == "leave" or not typing

    async def on_event(self, event: events.Event) -> None:
        """A key ends the notice. It may also close a field, and the next must then find that closed."""
        field = None
        if isinstance(event, events.Key) and not event.is_forwarded:
            field, self._notice = self.focused, ("", 0)
        await super().on_event(event)
        if isinstance(field, Field):
            await field.caught_up()

    def tick(self) -> None:
        """Show what has changed without a key."""
        if self._plain != (plain := self._ascii or not self.unicode):
            self._plain = plain
            self.screen.query("*").refresh()
        survey, notice = self._survey, self._notice[0] if time.monotonic() < self._notice[1] else ""
        seen = (survey.summaries, survey.complete.is_set(), survey.ended, self.size, notice)
        if seen != self._seen and not self.leaving:
            self._seen = seen
            self._show_rows()

    def _show_rows(self) -> None:
        view, survey, table = self._view, self._survey, self._table
        rows = view.rows(survey.summaries)
        new_here = not rows and not view.filter and survey.complete.is_set() and not survey.ended
        self._welcome.display, table.display = new_here, not new_here
        table.show(rows, self.size.width, view.go_to)
        view.go_to = None
        self._show_words()

    def _show_words(self) -> None:
        view, row, width = self._view, self._table.chosen, self.size.width - 2
        place = f"{view.order} · {self._table.cursor_row + 1:,} of {len(self._table.shown):,}" if row else ""
        self._heading.update(words.heading(self._survey.summaries.values(), place, width), layout=False)
        hints = words.hints(row, len(self._marked()))
        if self.focused is self._filter:
            hints = [("enter", "Keep the filter"), ("escape", "Drop it")]
        if self._welcome.display:
            last, hints = command_line(self._welcome.request), [("↑ ↓", "Choose"), ("enter", "Go"), *hints]
        elif row and not objection(ACTIONS["attach"], row.summary):
            last = command_line(self._request_for(ACTIONS["attach"], [row.summary]))
        else:
            last = Text("No run has those words; escape shows them all." if view.filter and not row else "")
        if time.monotonic() < self._notice[1]:
            last = Text(self._notice[0], look.STRONG)
        elif self._survey.ended:
            last = Text(f"{ENDED}, so this list is no longer fresh.", look.RED)
        self._details.update(words.details(row.summary if row else None, last, width), layout=False)
        self._keys.update(words.key_bar(hints, width), layout=False)

    def say(self, text: str, seconds: float = _NOTICE_SECONDS) -> None:
        """From any thread."""
        self._notice = (units.printable(text), time.monotonic() + seconds)

    def action_move(self, rows: int, pages: int = 0) -> None:
        table = self._welcome.table if self._welcome.display else self._table
        table.move_cursor(row=table.cursor_row + rows + pages * (table.size.height - 1))

    def on_data_table_row_highlighted(self, event: DataTable.RowHighlighted) -> None:
        self._show_words()

    def _marked(self) -> list[Summary]:
        found = map(self._survey.summaries.get, self._view.marked)
        return [each for each in found if each and each.present]

    def _request_for(self, action: Action, targets: Sequence[Summary]) -> Request:
        display = self._view.display if action.has_screen else ()
        words = (action.verb, *map(self._view.typed, targets), *display)
        return Request(words, usual_options(action, targets[0]), prints=not action.has_screen)

    def action_command(self, verb: str) -> None:
        action, row = ACTIONS[verb], self._table.chosen
        targets = (action.takes_several and self._marked()) or ([row.summary] if row else [])
        if self._welcome.display and verb == "attach":
            self._run(self._welcome.request)
        elif not targets and verb == "watch":
            self.action_bundled()
        elif not targets:
            self.say("There is no run to choose; n starts one.")
        elif why_not := objection(action, targets[0]):
            self.say(f"{name_of(targets[0])} {why_not}")
        elif verb == "attach":  # whose command is on show already
            self._run(self._request_for(action, targets))
        else:
            title = f"{verb.title()}: {action.description}"
            self._prompt.ask(steps.confirm(title, self._request_for(action, targets), action.example))
        self.tick()

    def _run(self, request: Request | None) -> None:
        self.set_focus(None)
        if request and request.words[0] == "stop":
            self.say(f"$ {request} …", 600)
            threading.Thread(target=self._run_aside, args=(request,), daemon=True).start()
        elif request:
            self.request, row = request, self._table.chosen
            self._view.go_to = row.summary.path if row else None
            self.action_leave()

    def _run_aside(self, request: Request) -> None:
        """For a command that needs no terminal. It goes on if the screen is closed meanwhile."""
        ended = subprocess.run(
            request.command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            start_new_session=True,
            check=False,
        )
        self.say((ended.stderr or ended.stdout).decode(errors="replace").partition("\n")[0])

    def action_new(self) -> None:
        self._prompt.ask(steps.new_run(self._view.display))

    def action_bundled(self) -> None:
        self._prompt.ask(steps.watch_bundled(self._view.display))

    def action_mark(self) -> None:
        if (row := self._table.chosen) and row.summary.present:
            marked, path = self._view.marked, row.summary.path
            marked.remove(path) if path in marked else marked.append(path)
            self._show_rows()

    def action_fold(self, folded: bool) -> None:
        if (row := self._table.chosen) and (row.folded is not None or (row.in_sweep and folded)):
            sweep = row.summary.path.parent if row.in_sweep else row.summary.path
            self._view.folded[sweep], self._view.go_to = folded, sweep
            self._show_rows()

    def action_order(self) -> None:
        self._view.next_order()
        self._table.move_cursor(row=0)
        self._show_rows()

    def action_forget(self) -> None:
        if not (row := self._table.chosen):
            return
        if (found := row.summary).present or found.state == READING:
            self.say("Only a run that is missing or unreachable can be taken off the list.")
        else:
            self._view.forgotten.add(found.path)
            threading.Thread(target=registry.forget, args=(found.path,)).start()
            self.say(f"{name_of(found)} is off the list. Attaching to it would put it back.")
        self._show_rows()

    def action_filter(self) -> None:
        self._filter_line.display = True
        self.set_focus(self._filter)
        self._show_words()

    def _narrow(self) -> None:
        self._view.filter = self._filter.value
        self._table.move_cursor(row=0)
        self._show_rows()

    def _press_in_filter(self, key: str) -> bool:
        if key == "escape":
            self._filter.value = ""
        if key in ("up", "down"):
            self.action_move(1 if key == "down" else -1)
        elif key in ("enter", "escape", "tab"):
            self._filter_line.display = bool(self._filter.value)
            self.set_focus(None)
            self._show_words()
        return key in ("up", "down", "enter", "escape", "tab")

    def action_help(self) -> None:
        self._help.update(words.help_text())
        self._help.display = not self._help.display

    def action_escape(self) -> None:
        """Closes the help, or else drops the filter, or else the marks."""
        if self._help.display:
            self._help.display = False
        elif self._view.filter:
            self._press_in_filter("escape")
        else:
            self._view.marked.clear()
            self._show_rows()

    def action_back_out(self) -> None:
        self.action_escape() if self._help.display else self.action_leave()
