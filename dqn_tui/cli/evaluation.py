"""The `eval` command."""

import contextlib
import textwrap
from argparse import Namespace
from typing import TYPE_CHECKING

import msgspec

from dqn_tui.atari.protocol import NAMED, RANDOM_PLAY, Protocol
from dqn_tui.cli import output
from dqn_tui.cli.agents import open_agent
from dqn_tui.cli.arguments import Parser
from dqn_tui.cli.options import given
from dqn_tui.config import presets
from dqn_tui.config.catalogue import FIELDS
from dqn_tui.config.settings import Settings
from dqn_tui.runs import final_evaluation
from dqn_tui.text import units
from dqn_tui.text.errors import UserError

if TYPE_CHECKING:
    from dqn_tui.agents.evaluate import Report
    from dqn_tui.agents.loading import Source


def add_options(parser: Parser, _: str) -> None:
    parser.add_agent("the newest run")
    parser.add_setting(FIELDS["seed"])
    parser.add_epsilon()
    parser.add_argument("--random", action="store_true", help="the paper's random player, on --game")
    parser.add_argument("--protocol", choices=NAMED, help="the rules (default: the agent's own)")
    parser.add_setting(FIELDS["eval_episodes"], "--episodes")
    parser.add_setting(FIELDS["device"])
    parser.add_json()


def eval(options: Namespace) -> int:
    values, source, agent, protocol = given(options), None, None, RANDOM_PLAY
    if not options.random:
        source, agent, chosen = open_agent(options)
        protocol = agent.header.protocol
    elif options.agent or "eval_epsilon" in values or "game" not in values:
        raise UserError(
            "--random takes a game and no agent or --epsilon, as in `dqn-tui eval --random --game Pong`."
        )
    else:
        chosen = presets.build(values | {"eval_epsilon": 1.0})
    if options.protocol:
        protocol = protocol.under(options.protocol)
        if agent and "eval_epsilon" not in values:
            chosen = msgspec.structs.replace(chosen, eval_epsilon=NAMED[options.protocol].epsilon)

    from dqn_tui.agents.evaluate import evaluate

    for report in evaluate(agent, chosen, protocol):
        output.print_activity(
            f"{len(report.scores)} of {chosen.eval_episodes} games, mean {units.score(report.mean)}"
        )
    output.print_activity("")
    kept = ""
    if source:
        kept = _keep(source, report, protocol, chosen)
        report = msgspec.structs.replace(report, weights=units.printable(str(source.path)), why=source.why)
    output.print_json(report) if options.json else _print(report, protocol, kept)
    return 0


def _keep(source: Source, report: Report, protocol: Protocol, chosen: Settings) -> str:
    """Store a run's score under its own protocol for `dqn-tui report`, and say what became of it."""
    if not (run := source.run):
        return ""
    if source.moment is not None:
        return "leaves this out; it gives the score of a run that is named without @"
    with contextlib.suppress(UserError, OSError):
        own = run.settings()
        if (protocol, chosen.eval_epsilon) != (Protocol.of(own, own.eval_max_frames), own.eval_epsilon):
            return "leaves this out, since it is not under the run's own protocol"
        if run.stored_status().format_version == 1:
            return "leaves this out, since a run of format 1 is only read"
        if final_evaluation.offer(run, report.record(source.trained_steps)):
            return f"gives this score, which is kept in {run.final_evaluation}"
        return "keeps its earlier score, which rests on more games"
    return f"leaves this out, since it cannot be stored in {run}"


def _print(report: Report, protocol: Protocol, kept: str) -> None:
    games, level, rules = len(report.scores), report.human_normalized, report.protocol
    lines = {
        "Player": f"{report.weights or 'random play'}{f' (step {report.step:,})' if report.step else ''} "
        f"on {report.game}",
        "Why": report.why,
        "Protocol": f"{rules['name']}: {games} games, epsilon {rules['epsilon']:g}, {protocol.describe()}",
        "Scores": " ".join(f"{score:.0f}" for score in report.scores),
        "Cut short": f"{report.cut} of {games} games reached the frame limit" if report.cut else "",
        "Mean": f"{units.score(report.mean)} ± {units.score(report.std)} (standard deviation)",
        "Normalised": "-" if level is None else f"{level:,.1f}% (random is 0%, human is 100%)",
        "Published": report.paper.describe() if report.paper else "nothing for this game under these rules",
        "Report": kept,
    }
    for label, text in lines.items():
        if text:
            wrapper = textwrap.TextWrapper(
                100, f"{label:12}", " " * 12, break_long_words=False, break_on_hyphens=False
            )
            print(wrapper.fill(units.printable(text)))
