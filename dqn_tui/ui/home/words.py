"""The home screen's text around the table: the heading, the chosen run's details, the keys and the help."""

from collections.abc import Collection, Sequence

from rich.console import Console
from rich.text import Text

from dqn_tui.listing.summary import READING, Summary
from dqn_tui.text import units
from dqn_tui.ui import look
from dqn_tui.ui.home.actions import ACTIONS, objection
from dqn_tui.ui.home.view import Row

_CONSOLE = Console()  # which wrapping asks for, and does not write to
_KEY = look.BLUE + look.STRONG
# The screen's own actions, beside those that are commands: the key, the action, and what it does.
OWN_ACTIONS = (
    ("n", "new", "start a run, by picking a game and an agent"),
    ("b", "bundled", "watch a trained agent that comes with dqn-tui"),
    ("space", "mark", "mark a run, or unmark it"),
    ("/", "filter", "show only the runs with certain words"),
    ("o", "order", "order by age, by game and score, or by name"),
    ("x", "forget", "take a missing run off the list; no file is deleted"),
)


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def heading(summaries: Collection[Summary], right: str, width: int) -> Text:
    runs = [found for found in summaries if found.present and not found.is_sweep]
    sweeps, live = sum(found.is_sweep for found in summaries), sum(run.alive for run in runs)
    line = Text.assemble(("dqn-tui", look.STRONG))
    for number, noun in ((len(runs), "run"), (sweeps, "sweep")):
        line.append(f" · {_counted(number, noun)}" if number else "", look.QUIET)
    line.append_text(Text.assemble((" · ", look.QUIET), (f"{live:,} live", look.GREEN)) if live else Text())
    return line.append(right.rjust(width - len(line)), look.QUIET)


def details(found: Summary | None, last: Text, width: int) -> Text:
    """Four lines: what the run is, two for how it is doing, and `last`, which may take one of those."""
    what, how = Text(), Text()
    if found:
        facts = (found.game, found.preset, *found.facts, f"on {found.host}" if found.host else "")
        what = Text(units.printable(" · ".join(filter(None, facts)) or str(found.path)))
        if found.problem:
            problem = found.problem.replace(f"{found.path}/", "")
            how = Text(units.printable(problem), look.RED if found.present else look.AMBER)
        elif verdict := found.verdict:
            how = Text.assemble(
                (f"{verdict.level.words}: ", look.LEVELS[verdict.level]), units.printable(verdict.reason)
            )
    ending = _wrapped(last, width, 2)
    lines = [*_wrapped(what, width, 1), *_wrapped(how, width, 3 - len(ending)), Text(), Text()]
    return Text("\n").join([*lines[: 4 - len(ending)], *ending])


def _wrapped(text: Text, width: int, most: int) -> list[Text]:
    """In at most so many lines."""
    lines = list(text.wrap(_CONSOLE, max(1, width)))
    if len(lines) > most:
        lines[most - 1].truncate(width - 1)
        lines[most - 1].append("…")
    return lines[:most]


def hints(row: Row | None, marked: int) -> list[tuple[str, str]]:
    """For the key bar, the most needed first."""
    if row is None:
        return [("n", "New run")]
    found = row.summary
    keys = [
        (action.key, action.verb.title())
        for action in ACTIONS.values()
        if action.verb in ("attach", "resume", "stop", "watch") and not objection(action, found)
    ]
    if not found.present and found.state != READING:
        keys.append(("x", "Forget"))
    if row.folded is not None:
        keys.append(("→", "Unfold") if row.folded else ("←", "Fold"))
    compare = [("space", "Mark"), ("c", f"Compare {marked}" if marked else "Compare")]
    keys += [("n", "New"), *(compare if found.present else ()), ("/", "Filter")]
    doctor = [] if objection(ACTIONS["doctor"], found) else [("d", "Doctor")]
    return [*keys, *doctor, ("o", "Order"), ("b", "Bundled agents"), ("ctrl+p", "More")]


def key_bar(keys: Sequence[tuple[str, str]], width: int) -> Text:
    """Where there is no room, keys go from the end."""
    last = (("?", "Help"), ("q", "Quit"))
    while keys and sum(len(key + word) + 2 for key, word in (*keys, *last)) > width + 1:
        keys = keys[:-1]
    parts = [Text.assemble((key, _KEY), f" {word}") for key, word in (*keys, *last)]
    spare = (width - sum(map(len, parts))) // (len(parts) - 1)
    return Text(" " * max(1, min(3, spare))).join(parts)


def help_text() -> Text:
    keys = (
        *((action.key, action.description) for action in ACTIONS.values() if action.key),
        *((key, description) for key, _, description in OWN_ACTIONS),
        ("← →", "fold or unfold a sweep"),
        ("ctrl+p", "search all commands, with eval, fork, report and clean"),
        ("q", "quit; runs go on training"),
    )
    terms = (
        ("SCORE", "the mean of the last training games"),
        ("TREND", "that score from the first step to the last, on its own scale"),
    )
    lines = [Text.assemble((f"{key:8}", _KEY), text) for key, text in keys]
    lines += [Text(), *(Text.assemble((f"{term:8}", look.STRONG), text) for term, text in terms)]
    return Text("\n").join(lines)
