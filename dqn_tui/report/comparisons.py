"""Which agents a report lays side by side. Scores under two protocols never are."""

from collections import defaultdict
from typing import NamedTuple

from dqn_tui.atari import scores
from dqn_tui.atari.games import ATARI_5
from dqn_tui.atari.protocol import Protocol
from dqn_tui.report import statistics
from dqn_tui.report.statistics import Estimate
from dqn_tui.report.study import Study, Variant

ALL_PAIRS_UP_TO = 5  # agents; more are each compared only with the first that shares a game


class Improvement(NamedTuple):
    agent: Variant
    over: Variant
    games: list[str]  # those where both have a score
    probability: Estimate


def comparable(study: Study) -> list[list[Variant]]:
    """Groups of agents whose normalised scores are under one protocol, and of the same games."""
    groups = defaultdict(list)
    for variant in study.variants:
        if normalised := variant.normalised():
            groups[variant.protocol.name, *normalised].append(variant)
    return list(groups.values())


def improvements(study: Study) -> list[Improvement]:
    groups, found = defaultdict(list), []
    for variant in study.variants:
        if played := variant.scores():
            groups[variant.protocol.name or variant.protocol].append((variant, played))
    for group in groups.values():
        for place, (agent, played) in enumerate(group):
            earlier = [(over, theirs) for over, theirs in group[:place] if played.keys() & theirs.keys()]
            for over, theirs in earlier if len(group) <= ALL_PAIRS_UP_TO else earlier[:1]:
                ours = {game: seeds for game, seeds in played.items() if game in theirs}
                found.append(Improvement(agent, over, list(ours), statistics.improvement(ours, theirs)))
    return found


def atari_5(variant: Variant) -> Estimate | None:
    """Its weights were fitted to the baselines of all 57 games, and the DQN paper's have no Phoenix."""
    found = variant.scores()
    if not variant.protocol.name or not found.keys() >= ATARI_5.keys():
        return None
    baselines = {game: scores.reference(game, Protocol().under("atari57")) for game in ATARI_5}
    return statistics.atari_5(
        {game: list(map(baseline.normalise, found[game])) for game, baseline in baselines.items() if baseline}
    )
