"""`dqn-tui doctor`: whether a run is working, or whether this machine can train one."""

import os
import sys
import textwrap
from argparse import Namespace
from collections.abc import Sequence

from dqn_tui.cli import output, targets
from dqn_tui.cli.arguments import Parser
from dqn_tui.health.finding import Finding, overall
from dqn_tui.runs.directory import Run
from dqn_tui.runs.messages import Level, Verdict
from dqn_tui.text import streams, units
from dqn_tui.text.errors import UserError

_WIDEST = 100
_LABELS = {Level.WARNING: "warning", Level.FAILING: "failing"}


def add_options(parser: Parser, command: str) -> None:
    parser.add_run("check this machine")
    parser.add_json()


def doctor(options: Namespace) -> int:
    """Its exit status says only whether it could look."""
    if options.run is None:
        _check_machine(options.json)
    elif isinstance(target := targets.find(options.run), Run):
        _check_run(target, options.json)
    else:
        raise UserError(
            f"{target} is a sweep, and `doctor` takes one run; `dqn-tui runs {units.shell_word(target)}` "
            "lists its runs with their verdicts."
        )
    return 0


def _check_run(run: Run, as_json: bool) -> None:
    from dqn_tui.health.verdict import of_run
    from dqn_tui.runs import link

    settings, status = run.settings(), link.status_of(run)
    verdict, findings = of_run(run, settings, status)
    if as_json:
        facts = {"run": str(run), "state": status.state, "step": status.step, "problem": status.problem}
        output.print_json(_fields(verdict, findings) | facts)
        return
    steps = f"{units.count(status.step)} of {units.count(settings.steps)}"
    print(
        units.printable(f"{run}: {settings.game}, {settings.preset}, {status.state.lower()} at step {steps}")
    )
    if status.problem:
        _print_wrapped(status.problem)
    print(f"Verdict: {units.printable(str(verdict))}.")
    for finding in findings:
        print()
        _print_wrapped(f"{_LABELS.get(finding.level, 'note')}: {finding.summary}")
        _print_finding(finding, " " * 2, " " * 2)


def _check_machine(as_json: bool) -> None:
    output.print_activity("Loading PyTorch")
    from dqn_tui.health import host

    findings = [*host.check(), _terminal()]
    output.print_activity("")
    gravest_first = sorted(findings, key=lambda finding: finding.level is not Level.FAILING)
    verdict = overall(gravest_first) or Verdict(Level.HEALTHY, "this machine is ready to train")
    if as_json:
        output.print_json(_fields(verdict, findings))
        return
    for finding in findings:
        label = f"{finding.name:10}{_LABELS.get(finding.level, 'ok'):9}"
        _print_finding(finding, label, " " * len(label))
    print(f"\nVerdict: {verdict}.")


def _terminal() -> Finding:
    from dqn_tui.ui import layout
    from dqn_tui.ui.terminal import colours

    if not streams.takes_codes(sys.stdout):
        message = "This output is no terminal that can show the dashboard, so a run would print lines."
        return Finding("terminal", Level.HEALTHY, "", message)
    (width, height), count = streams.terminal_size(), colours.count(os.environ, colours.listed())
    unicode = sys.stdout.encoding.lower() == "utf-8"
    message = (
        f"{os.environ.get('TERM', 'Unnamed')}, {width}x{height}, {count:,} colours, {sys.stdout.encoding}."
    )
    lacks = {
        f"The dashboard takes {layout.LEAST_WIDTH}x{layout.LEAST_HEIGHT}.": layout.too_small(width, height),
        "The game looks best in 256 colours or more; try TERM=xterm-256color.": count < 256,
        "Without UTF-8, all is drawn in ASCII; try LANG=C.UTF-8.": not unicode,
    }
    if advice := [text for text, lacking in lacks.items() if lacking]:
        return Finding(
            "terminal", Level.WARNING, "the terminal limits the dashboard", " ".join([message, *advice])
        )
    return Finding("terminal", Level.HEALTHY, "", message)


def _fields(verdict: Verdict, findings: Sequence[Finding]) -> dict[str, object]:
    return {"verdict": verdict.level, "reason": verdict.reason, "findings": findings}


def _print_finding(finding: Finding, label: str, indent: str) -> None:
    """The command is never wrapped, so that it can be pasted."""
    _print_wrapped(finding.message, label, indent)
    if finding.command:
        print(f"{indent}Try: {units.printable(finding.command)}")


def _print_wrapped(text: str, label: str = "", indent: str = "") -> None:
    width = max(40, min(_WIDEST, streams.terminal_size().columns - 1))
    print(
        textwrap.fill(
            units.printable(text),
            width,
            initial_indent=label,
            subsequent_indent=indent,
            break_long_words=False,
            break_on_hyphens=False,
        )
    )
