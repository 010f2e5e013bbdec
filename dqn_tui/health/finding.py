"""One thing that a check has noticed."""

from collections.abc import Iterable

import msgspec

from dqn_tui.runs.messages import Level, Verdict


class Finding(msgspec.Struct, frozen=True):
    name: str
    level: Level  # one that is no warning or failure is only a note
    summary: str  # for the verdict's line
    message: str  # the evidence, and the likely cause
    command: str = ""  # to try

    @property
    def serious(self) -> bool:
        return self.level in (Level.WARNING, Level.FAILING)


def overall(findings: Iterable[Finding]) -> Verdict | None:
    """The level of the gravest finding, and the reason of the first serious one, if any is."""
    if not (serious := [finding for finding in findings if finding.serious]):
        return None
    failing = any(finding.level is Level.FAILING for finding in serious)
    first, level = serious[0], Level.FAILING if failing else Level.WARNING
    return Verdict(level, first.summary, first.message, first.command)
