"""The report's tables. Each says how many steps it rests on, and under which rules."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from dqn_tui.atari import scores
from dqn_tui.atari.games import ATARI_5
from dqn_tui.report import comparisons, statistics
from dqn_tui.report.statistics import Estimate
from dqn_tui.report.study import Result, Study, Variant, flags
from dqn_tui.text import units

_INTERVALS = "Where every game has several seeds, brackets hold 95% bootstrap intervals over them."
_ARM_SETTINGS = ("replay", "target_network", "network")
_ARMS = {
    (True, True, "nature"): "Replay, target",
    (True, False, "nature"): "Replay only",
    (False, True, "nature"): "Target only",
    (False, False, "nature"): "Neither",
    (True, True, "linear"): "Linear",
}


class Table(NamedTuple):
    title: str
    notes: list[str]
    rows: list[Sequence[str]]  # the first is the heading


def _span(counts: Sequence[int]) -> str:
    return " to ".join(dict.fromkeys(map(units.count, (min(counts), max(counts)))))


def steps(results: Sequence[Result]) -> str:
    """That their scores rest on, or if they have none, that they have done."""
    return _span([r.steps for r in results if r.score is not None] or [r.steps for r in results])


def trained_steps(results: Sequence[Result]) -> str:
    """That their curves cover, which may be more than their scores rest on."""
    return _span([result.trained_steps for result in results])


def protocol(variant: Variant) -> str:
    settings, rules = variant.settings, variant.protocol
    counts = sorted(result.games for result in variant.results if result.games) or [settings.eval_episodes]
    games = " to ".join(dict.fromkeys(map(str, (counts[0], counts[-1]))))
    epsilon = settings.eval_epsilon
    return f"{games} games, epsilon {epsilon:g}, {rules.describe()} ({rules.label(epsilon)})"


def source(result: Result) -> str:
    if result.score is None:
        return "not yet evaluated"
    if not result.fresh:
        return "the last evaluation in training"
    return f"fresh games with the {'last' if result.weights_step == result.steps else 'best'} weights"


def _basis(variants: Sequence[Variant]) -> list[str]:
    results = [result for variant in variants for result in variant.results]
    scored = [result for result in results if result.score is not None]
    notes = [f"Ours: {steps(results)} steps."]
    if scored:
        notes[0] += f" Scores are from {', or '.join(dict.fromkeys(map(source, scored)))}."
    if earlier := [r.weights_step or 0 for r in scored if r.weights_step != r.steps]:
        when = _span(earlier)
        notes[0] += f" In {len(earlier)} of {len(scored)} runs, those are the weights of step {when}."
    if cut := sum(result.cut or 0 for result in scored):
        notes[0] += f" {cut:,} of {sum(r.games for r in scored):,} games were cut at the frame limit."
    if unscored := len(results) - len(scored):
        notes[0] += f" {unscored} of {len(results)} runs have had no evaluation, and so have no score."
    rules = defaultdict(list)
    for variant in variants:
        rules[protocol(variant)].append(variant.label)
    for text, labels in rules.items():
        notes.append(f"Protocol{' of ' + '; '.join(labels) if len(rules) > 1 else ''}: {text}.")
    return notes


def _percent(value: float) -> str:
    return f"{round(value, 1) + 0:,.1f}%"


def _estimate(estimate: Estimate) -> str:
    bounds = estimate.interval
    return _percent(estimate.value) + (f" ({bounds[0]:,.1f} to {bounds[1]:,.1f})" if bounds else "")


def summaries(study: Study) -> Iterator[Table]:
    """One for each protocol, since scores under two do not compare."""
    sources = defaultdict(list)
    for variant in filter(Variant.normalised, study.variants):
        sources[variant.protocol.name].append(variant)
    return (
        _summary(variants, scores.reference_source(variants[0].protocol)) for variants in sources.values()
    )


def _summary(variants: Sequence[Variant], baselines: str) -> Table:
    rows: list[Sequence[str]] = [("Agent", "Steps", "Games", "Human level", "Median", "Interquartile mean")]
    papers = {}
    for variant in variants:
        normalised = variant.normalised()
        rows.append((variant.label, steps(variant.ranked()), *_figures(normalised)))
        if variant.protocol.name == "nature":
            references = {game: scores.reference(game, variant.protocol) for game in normalised}
            papers[tuple(normalised)] = {
                game: [p.normalise(p.dqn)] for game, p in references.items() if p and p.dqn is not None
            }
    rows += [("The paper's DQN", "50M", *_figures(normalised)) for normalised in papers.values()]
    notes = [
        f"Random play is 0% and the human 100%. Human level is {statistics.HUMAN_LEVEL}% or more. "
        + _INTERVALS,
        f"Baselines: {baselines}.",
    ]
    return Table("Summary", _basis(variants) + notes, rows)


def _figures(normalised: dict[str, list[float]]) -> tuple[str, ...]:
    found = statistics.aggregate(normalised)
    return (
        str(found.games),
        str(found.human_level),
        *map(_estimate, (found.median, found.interquartile_mean)),
    )


def atari_5(study: Study) -> Iterator[Table]:
    """One for each protocol."""
    protocols = defaultdict(list)
    for variant in study.variants:
        if estimate := comparisons.atari_5(variant):
            five = variant._replace(games={game: variant.games[game] for game in ATARI_5})
            protocols[variant.protocol.name].append((five, estimate))
    for name, found in protocols.items():
        rows: list[Sequence[str]] = [("Agent", "Steps", "Estimated median of 57 games")]
        rows += [(five.label, steps(five.results), _estimate(estimate)) for five, estimate in found]
        note = (
            f"Predicted from {', '.join(ATARI_5)} as in Aitchison et al. 2023, with the baselines of Wang et "
            f"al. 2016. {_INTERVALS} They leave out the error of the prediction itself."
        )
        if name == "nature":
            note += " It is meant for games of 30 minutes, so it reads low if any were cut at 5."
        yield Table("Atari-5", [*_basis([five for five, _ in found]), note], rows)


def improvements(study: Study) -> Iterator[Table]:
    if not (found := comparisons.improvements(study)):
        return
    rows: list[Sequence[str]] = [("Agent", "Steps", "Games", "Probability")]
    for agent in study.variants:
        pairs = [pair for pair in found if pair.agent is agent]
        rows += [(agent.label, steps(agent.results), "", "")] if pairs else []
        for _, over, games, (chance, bounds) in pairs:
            words = f"{chance:.2f}" + (f" ({bounds[0]:.2f} to {bounds[1]:.2f})" if bounds else "")
            rows.append((f"  over {over.label}", steps(over.results), str(len(games)), words))
    compared = {variant.label for pair in found for variant in (pair.agent, pair.over)}
    note = (
        "The chance that a run of one agent outscores a run of the other, in a game that both have played "
        f"(Agarwal et al. 2021). At 0.5, neither is better. {_INTERVALS}"
    )
    variants = [variant for variant in study.variants if variant.label in compared]
    yield Table("Probability of improvement", [*_basis(variants), note], rows)


def game_scores(variant: Variant) -> Table:
    rows: list[Sequence[str]] = [
        ("Game", "Steps", "Seeds", "Score", "Normalised", "Random", "Human", "Paper's DQN")
    ]
    for game, results in variant.games.items():
        values = [result.score for result in results if result.score is not None]
        baseline = scores.reference(game, variant.protocol)
        spread = f" ± {units.score(scores.summarise(values, None).std)}" if len(values) > 1 else ""
        rows.append(
            (
                game,
                steps(results),
                str(len(values)),
                units.score(fmean(values)) + spread if values else "-",
                _percent(baseline.normalise(fmean(values))) if values and baseline else "-",
                *(map(units.score, (baseline.random, baseline.human)) if baseline else "--"),
                units.score(baseline.dqn) if baseline and baseline.dqn is not None else "-",
            )
        )
    name = scores.reference_source(variant.protocol)
    note = f"Random and human: {name}." if name else "No baseline was published under these rules."
    note += " The paper's DQN trained for 50M steps." if variant.protocol.name == "nature" else ""
    note += " ± is the standard deviation over seeds." if any("±" in row[3] for row in rows) else ""
    return Table(f"Scores: {variant.label}", [*_basis([variant]), note], rows)


def ablations(study: Study) -> Iterator[Table]:
    """One for each set of variants that differ only as the paper's ablations do."""
    families: dict[str, dict[str, Variant]] = defaultdict(dict)
    for variant in study.variants:
        if arm := _ARMS.get(tuple(getattr(variant.settings, name) for name in _ARM_SETTINGS)):
            rest = {name: value for name, value in variant.choices.items() if name not in _ARM_SETTINGS}
            families[variant._replace(choices=rest, name="").label][arm] = variant
    for label, arms in families.items():
        if len(arms) < 2:
            continue
        columns = [arm for arm in _ARMS.values() if arm in arms]
        ours = {arm: arms[arm].scores() for arm in columns}
        rows: list[Sequence[str]] = [("Game", "Steps", *columns)]
        for game in sorted({game for variant in arms.values() for game in variant.games}):
            results = [result for variant in arms.values() for result in variant.games.get(game, [])]
            means = [units.score(fmean(ours[arm][game])) if game in ours[arm] else "-" for arm in columns]
            rows.append((game, steps(results), *means))
            if published := scores.ablation().get(game):
                by_arm = dict(zip(_ARMS.values(), published, strict=True))
                rows.append((f"{game}, the paper", "10M", *(units.score(by_arm[arm]) for arm in columns)))
        note = (
            "The paper's figures (Extended Data Tables 3 and 4) are the highest average of any evaluation in "
            "10M steps, over three learning rates, in games that were not cut at 5 minutes."
        )
        yield Table(f"Ablation: {label}", [*_basis(list(arms.values())), note], rows)


def _remarks(variant: Variant) -> Iterator[str]:
    if variant.name and not variant.name.startswith(variant.recipe):
        yield f"{variant.label} stands for {variant.recipe}."
    if variant.fork and variant.fork.root:
        first, *others = (Path(r.fork.origin.parent).name for r in variant.results if r.fork)
        more = f" and {len(others):,} more" if others else ""
        yield f"Up to the fork, {variant.label} was {units.printable(first)}{more}."
    if len(variant.games) > 1 and variant.games.keys() <= ATARI_5.keys():
        if unscored := [game for game in ATARI_5 if game not in variant.scores()]:
            yield f"An Atari-5 estimate for {variant.label} needs a score on {', '.join(unscored)}."
        elif not variant.protocol.name:
            yield f"{variant.label} has no Atari-5 estimate: no baseline was published under its rules."


def preamble(study: Study) -> list[str]:
    count = sum(len(variant.results) for variant in study.variants)
    shared = f", all with {flags(study.shared)}" if study.shared else ""
    remarks = (remark for variant in study.variants for remark in _remarks(variant))
    return [f"{count:,} run{'s' if count != 1 else ''}{shared}.", *remarks, *study.notes]


def all_tables(study: Study) -> list[Table]:
    overall = (table for kind in (summaries, atari_5, improvements, ablations) for table in kind(study))
    return [*overall, *map(game_scores, study.variants)]


def ranking(variant: Variant) -> list[tuple[str, float]]:
    """Normalised scores, the highest first."""
    return sorted(((game, fmean(seeds)) for game, seeds in variant.normalised().items()), key=lambda x: -x[1])
