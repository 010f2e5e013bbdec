"""`dqn-tui explain`: one real update, a key at a time."""

import sys
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import msgspec

from dqn_tui.cli import output
from dqn_tui.cli.arguments import Parser
from dqn_tui.cli.options import given, on_terminal
from dqn_tui.config.catalogue import FIELDS
from dqn_tui.devices import machine
from dqn_tui.runs import labels

if TYPE_CHECKING:
    from dqn_tui.agents.loading import Source
    from dqn_tui.trainer.explain.copying import Copy

_MOST_THREADS = 4
_SEED = "another number gives another transition and minibatch"
_PRESET = "update the weights as this preset would; nature is the paper's way (default: as they were trained)"


def add_options(parser: Parser, command: str) -> None:
    parser.add_agent("bundled")
    parser.set_defaults(agent="bundled")
    parser.add_setting(msgspec.structs.replace(FIELDS["seed"], description=_SEED))
    parser.add_setting(msgspec.structs.replace(FIELDS["preset"], description=_PRESET), default=False)
    parser.add_render()


def _open(options: Namespace) -> tuple[Source, Copy]:
    """A run that is named by itself means its last checkpoint, which has more than weights."""
    from dqn_tui.agents import loading
    from dqn_tui.trainer.explain import copying

    values, source = given(options), loading.find(options.agent)
    weights, run = loading.read(source, values.get("game"), options.plugins), source.run
    if run and source.moment is None and "preset" not in values:
        return source, copying.of_run(run, weights)
    fallback = run.settings() if run and not weights.header.settings else None
    return source, copying.of_weights(weights, fallback, values.get("preset"))


def _title(source: Source) -> str:
    from dqn_tui.agents import loading

    if source.run:
        return labels.label(source.run)
    return "the bundled agent" if source.path.parent == loading.BUNDLED_FILE.parent else source.path.name


def explain(options: Namespace) -> int:
    output.print_activity("Playing a little of the game...")
    try:
        from dqn_tui.devices import hardware
        from dqn_tui.trainer.explain import learning, playing
        from dqn_tui.ui.slides.deck import Deck

        hardware.tune_memory()
        hardware.tune_thread(1)
        (source, copy), seed = _open(options), getattr(options, "seed", 0)
        played = playing.play(copy, seed)
    finally:
        output.print_activity("")

    # The update is made while the first pages are read.
    threads = min(machine.cores(), _MOST_THREADS)
    with ThreadPoolExecutor(1, initializer=hardware.tune_thread, initargs=(threads,)) as worker:
        update = worker.submit(learning.learn, copy, played.position, seed)
        deck = Deck(_title(source), copy.provenance, played.record, update, source.note)
        if not on_terminal():
            from dqn_tui.ui.slides import printing

            printing.show(deck, symbols=options.render != "ascii" and sys.stdout.encoding == "utf-8")
            return 0

        from dqn_tui.ui import session
        from dqn_tui.ui.apps.explain import Explain

        status = session.run_app(Explain(deck, options.render))
        output.print_activity("Waiting for the update to end...")
    output.print_activity("")
    update.result()
    return status
