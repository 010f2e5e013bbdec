"""The commands that take a stored agent."""

import gc
import secrets
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from dqn_tui.atari import scores
from dqn_tui.atari.protocol import Protocol
from dqn_tui.cli import output
from dqn_tui.cli.arguments import Parser
from dqn_tui.cli.options import check_output, given, on_terminal, refusing_disk
from dqn_tui.config import presets
from dqn_tui.config.catalogue import FIELDS
from dqn_tui.config.fields import STATES, Field
from dqn_tui.config.settings import Settings
from dqn_tui.devices import machine
from dqn_tui.runs import files
from dqn_tui.text import units
from dqn_tui.text.errors import UserError

if TYPE_CHECKING:
    from dqn_tui.agents.loading import Source
    from dqn_tui.runs.messages import View
    from dqn_tui.runs.timeline import Moment
    from dqn_tui.runs.weights import Header, Weights
    from dqn_tui.ui.viewer import Viewer


_SECONDS = Field("seconds", float, (), 60, "most seconds of the game to record", 0.1, 1800)
_MOST_RECORDED = 8  # side by side


def add_options(parser: Parser, command: str) -> None:
    parser.add_agent({"play": "none; one gives advice", "watch": "bundled"}.get(command, "the newest run"))
    if command == "export":
        parser.add_output("FILE.safetensors", "the file to write")
        parser.add_argument("--exact", action="store_true", help="keep float32, at twice the size")
        return
    parser.add_setting(FIELDS["seed"], default=command not in ("watch", "play"))
    if command != "play":
        parser.add_epsilon()
    if command != "record":
        parser.add_render()
    if command == "watch":
        parser.set_defaults(agent="bundled")
    if command == "record":
        parser.add_argument("others", nargs="*", metavar="AGENT", help="more, to play side by side")
        parser.add_output("FILE.gif", "the file to write")
        parser.add_setting(_SECONDS)
    if command == "embed":
        parser.add_output("FILE.png", "write a figure, in place of opening the map", required=False)
        parser.add_setting(STATES)


class _Game:
    """Steps are taken in a thread, where a part's fault would only freeze the picture. This raises it."""

    def __init__(self, first: View, step: Callable[..., View]) -> None:
        self._view, self._step = first, step
        self._fault: Exception | None = None

    def step(self, *action: int) -> View:
        try:
            self._view = self._step(*action)
        except Exception as error:
            self._fault = self._fault or error
            self._app.call_later(self._app.exit)
        return self._view

    def show(self, app: Viewer) -> int:
        from dqn_tui.ui import session

        self._app = app
        status = session.run_app(app)
        gc.unfreeze()  # or the emulators outlive the interpreter, and ale-py prints a page about that
        if self._fault:
            raise self._fault
        return status


def open_agent(options: Namespace, typed: str | None = None) -> tuple[Source, Weights, Settings]:
    """The agent, or another that was `typed`, and the settings that were given for playing it."""
    from dqn_tui.agents import loading

    values, source = given(options), loading.find(typed or options.agent)
    if source.note:
        print(units.printable(source.note), file=sys.stderr)
    agent = loading.read(source, values.get("game"), options.plugins)
    own = {name: value for name, value in (agent.header.settings or {}).items() if name == "eval_epsilon"}
    return source, agent, presets.build(own | values | {"game": agent.header.game})


def _whose(source: Source, agent: Weights) -> str:
    return f"{agent.header.game} at step {agent.header.step:,}" + (f", {source.why}" if source.why else "")


def _title(path: Path) -> str:
    from dqn_tui.agents import loading

    if path == loading.BUNDLED_FILE:
        return "the bundled agent"
    return path.parents[1].resolve().name if path.parent.name == "checkpoints" else path.name


def _entropy(options: Namespace) -> tuple[int, ...]:
    """Another game each time, unless a seed was given."""
    from dqn_tui.config.streams import Stream

    return Stream.PLAYER.entropy(getattr(options, "seed", secrets.randbits(32)))


def _need_terminal(command: str, otherwise: str) -> None:
    if not on_terminal():
        raise UserError(f"`dqn-tui {command}` needs a terminal; {otherwise}.")


def watch(options: Namespace) -> int:
    source, agent, chosen = open_agent(options)
    _need_terminal("watch", "use `ssh -t`, or make a GIF with `dqn-tui record`")

    from dqn_tui.agents import loading
    from dqn_tui.agents.player import Player
    from dqn_tui.ui.apps.watch import Timeline, Watch

    player, epsilon = Player.of_agent(agent, saliency=True), chosen.eval_epsilon
    first = player.start(_entropy(options), epsilon)
    game = _Game(first, lambda: player.step(epsilon))

    def switch(moment: Moment) -> tuple[Header, View]:
        assert source.run
        other = loading.read(loading.of_run(source.run, moment), agent.header.game, options.plugins)
        return other.header, player.switch(other, epsilon)

    timeline = None
    if source.run:
        source.run.follow()
        timeline = Timeline(source.run, switch, source.note)
    return game.show(Watch(agent.header, _title(source.path), first, game.step, options.render, timeline))


def play(options: Namespace) -> int:
    if not options.agent and not hasattr(options, "game"):
        raise UserError("Name a game, as in `dqn-tui play --game SpaceInvaders`, or an agent to advise you.")
    agent = open_agent(options)[1] if options.agent else None
    game, rules = agent.header.game if agent else given(options)["game"], Protocol()
    _need_terminal("play", "over SSH, use `ssh -t`")

    from dqn_tui.agents.player import Player
    from dqn_tui.ui.apps.play import Play

    if agent:
        own = agent.header.protocol
        rules = Protocol(full_actions=own.full_actions, frame_skip=own.frame_skip)
        player = Player.of_agent(agent._replace(header=msgspec.structs.replace(agent.header, protocol=rules)))
    else:
        player = Player(game, rules)
    first = player.start(_entropy(options), 0)
    shown = _Game(first, lambda action: player.step(0, action=action))
    app = Play(game, rules, first, shown.step, options.render)
    status = shown.show(app)
    if finished := app.play_page.finished:
        paper = scores.reference(game, rules)
        summary = scores.summarise(finished, paper)
        print(f"Your scores: {' '.join(map(units.score, finished))}. Mean {summary.describe()}.")
        if paper:
            print(f"That is {paper.place(summary.mean)} ({paper.describe()}).")
    return status


def record(options: Namespace) -> int:
    check_output(options, ".gif")
    if len(options.others) >= _MOST_RECORDED:
        raise UserError(f"At most {_MOST_RECORDED} agents fit side by side, not {len(options.others) + 1:,}.")
    opened = [open_agent(options, typed) for typed in (options.agent, *options.others)]
    if len({agent.header.protocol.frame_skip for _, agent, _ in opened}) > 1:
        raise UserError(
            "These agents differ in --frame-skip, so they cannot keep in step; record them apart."
        )

    from dqn_tui.agents.record import Entry, record

    named = len({_title(source.path) for source, _, _ in opened}) > 1
    entries = [
        Entry(agent, chosen.eval_epsilon, _caption(source, agent, named)) for source, agent, chosen in opened
    ]

    def report(seconds: float) -> None:
        output.print_activity(f"Recorded {seconds:.0f} s of at most {options.seconds:g}")

    with (
        refusing_disk(options.output),
        files.replacing(options.output) as partial,
        partial.open("wb") as file,
    ):
        views, seconds = record(entries, file, options.seconds, opened[0][2].seed, report)
    output.print_activity("")
    endings = {True: "to the end of the game", False: "until the limit of --seconds"}
    results = [
        f"{units.score(view.score)} points, {endings[view.ended]}. {_whose(source, agent)}"
        for view, (source, agent, _) in zip(views, opened, strict=True)
    ]
    if options.others:
        output.print_written(options.output, f"{seconds:.0f} s of {len(views)} games side by side")
        print(*(units.printable(f"  {result}.") for result in results), sep="\n")
    else:
        output.print_written(options.output, f"{seconds:.0f} s and {results[0]}")
    return 0


def _caption(source: Source, agent: Weights, named: bool) -> str:
    """The step comes first, since a long name is cut."""
    words = [f"step {units.count(agent.header.step)}"] if agent.header.step or source.run else []
    words += [source.moment] if isinstance(source.moment, str) else []
    return ", ".join([*words, units.printable(_title(source.path))] if named or not words else words)


def embed(options: Namespace) -> int:
    if options.output:
        check_output(options, ".png")
    source, agent, chosen = open_agent(options)

    from dqn_tui.agents import embed
    from dqn_tui.runs import mapping, packing

    embed.check(agent)
    cores = max(1, min(machine.cores() // 2, 8))  # its threads wait for each other, and so for a busy core
    request = mapping.Request(
        str(source.path),
        chosen.eval_epsilon,
        chosen.game,
        options.states,
        chosen.seed,
        cores,
        plugins=tuple(options.plugin or ()),
        plugin_folder=str(source.plugin_folder) if source.plugin_folder else None,
    )
    if options.output:
        from dqn_tui.render import map_figure

        states = embed.embed(
            agent, request, lambda now: output.print_activity(f"{now.fraction:.0%} {now.activity}")
        )
        output.print_activity("")
        title = f"{chosen.game}: t-SNE of the last hidden layer over {options.states:,} states, coloured by V"
        figure = map_figure.draw(
            title, states.points, states.values, lambda state: packing.unpack(states.views[state]).screens
        )
        with refusing_disk(options.output), files.replacing(options.output) as partial:
            figure.save(partial, "PNG")
        output.print_written(options.output, f"{options.states:,} states. {_whose(source, agent)}")
        return 0
    _need_terminal("embed", "give --output FILE.png for a figure")
    mapper = mapping.Mapper()
    mapper.start(request)

    from dqn_tui.ui import session
    from dqn_tui.ui.apps.embed import Embed

    status = session.run_app(Embed(chosen.game, _title(source.path), mapper, options.render))
    if isinstance(mapper.news, mapping.Failure):
        raise UserError(mapper.news.text)
    return status


def export(options: Namespace) -> int:
    check_output(options, ".safetensors")
    source, agent, _ = open_agent(options)

    from dqn_tui.runs import tensorfile

    with refusing_disk(options.output):
        header, tensors = agent if options.exact else agent.for_play()
        tensorfile.write(options.output, header, tensors, files.Reason.ASKED if options.force else None)
    output.print_written(options.output, _whose(source, agent))
    return 0
