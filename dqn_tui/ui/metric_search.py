"""Finding a metric by its name, in Textual's command palette."""

import functools
from collections.abc import Callable, Mapping

from textual.app import App
from textual.command import CommandPalette, DiscoveryHit, Hit, Hits, Provider
from textual.content import Content


class MetricSearch(CommandPalette):
    """In the terminal's own colours, and in ASCII."""

    DEFAULT_CSS = """
    MetricSearch {
        SearchIcon, LoadingIndicator { display: none; }
        & > Vertical, #--input, CommandInput, CommandList { background: ansi_default; color: ansi_default; }
        & > Vertical { margin-top: 1; width: 60; }
        #--input, #--input.--list-visible { border: ascii ansi_default; border-bottom: none; }
        #--input { padding: 0 1; }
        CommandInput, CommandInput:focus { height: 1; border: none; padding: 0; }
        CommandList, CommandList:focus, CommandList.--populating {
            border: ascii ansi_default;
            max-height: 18;
            scrollbar-size: 0 0;
        }
        CommandList > .option-list--option { padding: 0 1; color: ansi_default; text-style: none; }
        CommandList > .option-list--option-highlighted {
            background: ansi_default;
            color: ansi_default;
            text-style: reverse;
        }
    }
    """


def open_search(app: App[object], titles: Mapping[str, str], chosen: Callable[[str], None]) -> None:
    """`titles` are by metric. Neither is read as markup."""

    class Metrics(Provider):
        async def discover(self) -> Hits:
            for metric, title in titles.items():
                yield DiscoveryHit(Content(title), functools.partial(chosen, metric))

        async def search(self, query: str) -> Hits:
            for metric, title in titles.items():
                if score := max(map(self.matcher(query).match, (title, metric))):
                    yield Hit(score, Content(title), functools.partial(chosen, metric))

    app.push_screen(MetricSearch([Metrics], placeholder="Type a metric's name"))
