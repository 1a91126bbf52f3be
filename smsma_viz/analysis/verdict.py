"""The findings in plain words."""

from dataclasses import dataclass
from itertools import starmap

import numpy as np

from smsma_viz.analysis.added_value import added_value, against_ridge
from smsma_viz.analysis.result import Result
from smsma_viz.analysis.scan import scan_of
from smsma_viz.core.errors import counted, listing
from smsma_viz.evaluation.baselines import OVERALL
from smsma_viz.model.settings import Side
from smsma_viz.targets.target import Metrics

ALPHA = 0.05
STABLE = 0.6


@dataclass(frozen=True)
class Claim:
    text: str
    holds: bool | None
    """None for a remark, or for a question that has not been tested."""


@dataclass(frozen=True)
class Verdict:
    headline: str
    claims: list[Claim]

    def __str__(self) -> str:
        return "\n".join([self.headline, *(f"- {claim.text}" for claim in self.claims)])


def side_name(result: Result, side: Side) -> str:
    return " + ".join(result.model.names(side))


def target_name(result: Result) -> str:
    beyond = f" beyond {OVERALL}" if result.model.design.overall else ""
    return result.headline.phrase + beyond if result.headline else ""


def judge(result: Result) -> Verdict:
    """A claim holds only if its permutation test passes; a prediction must also beat chance on held-out subjects.

    A revealed test set that does not confirm it has the last word.
    """
    prediction, association = _prediction(result), _association(result)
    scanned = _scan(result)
    any_passes = any(claim.holds for claim in scanned)
    claims = [*filter(None, (prediction, association)), *scanned]
    tested = _test_set(result)
    claims += [*_baselines(result), *_stability(result), *filter(None, (tested, _selection(result)))]
    confounding = result.about.confounding
    claims += [Claim(text, None) for text in confounding.unchecked]
    main, target = side_name(result, result.model.main_side), target_name(result)
    link = " and ".join(side_name(result, side) for side in result.model.sides)
    predicts, relates = (claim is not None and claim.holds for claim in (prediction, association))
    if prediction is None and association is None:
        headline = "Nothing to test: this study has one side and no outcome."
    elif confounding.inseparable:
        headline = confounding.inseparable
    elif tested and tested.holds is not None and (not tested.holds or result.findings.permutations is None):
        can = "can" if tested.holds else "cannot be shown to"
        headline = f"On the test set, {main} {can} predict {target}: {_test_metrics(result)}."
        headline += " Other fits had seen that set." if tested.holds and result.n_tried_with_test_set else ""
    elif result.settings.start_x:
        headline = (
            "This fit follows a locus that was picked from the data, so only the scan or a test set can judge it."
        )
    elif any_passes and not (predicts or relates):
        fit = (
            "has not yet been tested against chance"
            if result.findings.permutations is None
            else "cannot be told from chance"
        )
        headline = f"Some features pass the scan by themselves; the fit as a whole {fit}."
    elif result.findings.permutations is None:
        headline = "Not yet tested against chance: a sparse fit draws a convincing picture even from noise."
    elif predicts:
        headline = f"Evidence that {main} can predict {target}"
        if association:
            headline += f", and of a link between {link}" if relates else f"; no evidence of a link between {link}"
        headline += "."
    elif relates:
        headline = f"Evidence of a link between {link}" + (
            f"; none that {main} can predict {target}." if prediction else "."
        )
    elif result.model.design.overall:
        headline = f"No evidence that more than {OVERALL} matters, however convincing the maps look."
    else:
        headline = "No evidence: nothing here can be told from chance, however convincing the maps look."
    return Verdict(headline, claims)


def _prediction(result: Result) -> Claim | None:
    if not result.headline:
        return None
    side, evaluation, permutations = result.model.main_side, result.findings.evaluation, result.findings.permutations
    facts, beats_chance = [], True
    if evaluation and (metrics := evaluation.model.headline.get(side)):
        has_overall = result.model.design.of_blocks(result.model.names(side)).any()
        facts.append(f"with the volume, held-out {metrics}" if has_overall else f"held-out {metrics}")
        facts[-1] += " (optimistic, as a locus was picked)" if result.settings.start_x else ""
        beats_chance = metrics.estimate.low > metrics.chance
    holds = None
    if permutations and permutations.outcome is not None:
        facts.append(f"permutation p = {permutations.outcome:.2g} for the outcome")
        holds = beats_chance and permutations.outcome <= ALPHA
    verb = {True: "does better than chance", False: "cannot be told from chance", None: "has no permutation test yet"}
    figures = f": {'; '.join(facts)}" if facts else ""
    return Claim(f"Predicting {target_name(result)} from {side_name(result, side)} {verb[holds]}{figures}.", holds)


def _association(result: Result) -> Claim | None:
    if len(result.model.sides) < 2:
        return None
    subject = f"The link between {side_name(result, 'x')} and {side_name(result, 'y')}"
    permutations = result.findings.permutations
    if permutations is None or not len(permutations.association):
        return Claim(f"{subject} has no permutation test yet.", None)
    adjusted = permutations.association_adjusted
    figure = f"smallest p = {adjusted.min():.2g}, corrected for {counted(len(adjusted), 'component')}"
    if len(passing := np.flatnonzero(adjusted <= ALPHA) + 1):
        # What was tested is not the tuned fit, so its components are not the ones on show.
        where = "at the settings before tuning" if result.findings.tuning else f"in component {listing(passing)}"
        return Claim(f"{subject} is stronger than chance {where} ({figure}).", True)
    if len(adjusted) / (permutations.n_permutations + 1) > ALPHA:
        return Claim(f"{subject} cannot pass with so few permutations ({figure}). Run more.", False)
    return Claim(f"{subject} is not distinguishable from chance ({figure}).", False)


def _scan(result: Result) -> list[Claim]:
    """How many pass, against Y and against each target."""
    if (scan := scan_of(result)) is None:
        return []
    passing = [len(links.loci.x) > 0 for links in scan.found.links.values()]
    passing += [
        any(scan.passing(name, target).any() for name in blocks) for target, blocks in scan.found.outcomes.items()
    ]
    sentences = zip(scan.sentences(), passing, strict=True)
    return [Claim(f"{text.removesuffix('.')}, in a scan at 5% family-wise error.", holds) for text, holds in sentences]


def _baselines(result: Result) -> list[Claim]:
    evaluation, side = result.findings.compared, result.model.main_side
    if not evaluation or not evaluation.baselines or not (metrics := evaluation.model.headline.get(side)):
        return []
    names = {
        "covariates": "covariates alone",
        OVERALL: f"{OVERALL} alone",
        "unsupervised": "no supervision",
        "ridge": "ridge regression",
    }
    figures = [f"{each.estimate.value:.2f} with {names[name]}" for name, each in evaluation.baselines.headline.items()]
    folds = "On the same folds"
    if result.findings.evaluation and result.findings.evaluation.protocol != evaluation.protocol:
        folds = f"By {evaluation.protocol}, where the model has {metrics.estimate.value:.2f}"
    simpler = Claim(f"{folds}, the {metrics.heading} is {listing(figures)}.", None)
    return [
        *starmap(Claim, added_value(result, evaluation)),
        simpler,
        *starmap(Claim, against_ridge(result, evaluation)),
    ]


def _stability(result: Result) -> list[Claim]:
    if (selection := result.findings.selection) is None:
        return []
    parts = []
    for name, block in result.model.blocks.items():
        if len(used := block.scaler.features) < block.n_features:
            steady = (selection.frequency[name][used] * (block.weights != 0) >= STABLE).any(axis=1)
            parts.append(f"{steady.sum():,} of {len(used):,} in {name}")
    text = f"Selected features that return to their component in {STABLE:.0%} of bootstraps: {listing(parts)}."
    return [Claim(text, None)] if parts else []


def _test_metrics(result: Result) -> Metrics | None:
    return result.findings.test.model.headline.get(result.model.main_side) if result.findings.test else None


def _test_set(result: Result) -> Claim | None:
    if (test := result.findings.test) is None:
        return None
    metrics, seen = _test_metrics(result), result.n_tried_with_test_set
    caution = f" It is not untouched: {counted(seen, 'earlier fit')} saw its subjects." if seen else ""
    holds = bool(metrics.estimate.low > metrics.chance) if metrics else None
    return Claim(f"On the test set of {test.n_subjects:,}: {metrics or 'nothing to predict'}.{caution}", holds)


def _selection(result: Result) -> Claim | None:
    if result.n_tried < 2:
        return None
    advice = " If this one was picked by its results, confirm it on a test set or a second cohort."
    tried = f"{result.n_tried:,} settings have been tried on this study."
    return Claim(tried if result.findings.test else tried + advice, None)
