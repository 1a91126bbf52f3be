"""A result that gives no one person's values. All that is written without scores is written from it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from smsma_viz.analysis.coarsening import coarse_findings, scan_without
from smsma_viz.analysis.detached import details_of, stacked_choices
from smsma_viz.analysis.ledger import Ledger
from smsma_viz.analysis.live import Live, subset_key
from smsma_viz.analysis.ranges import Ranges
from smsma_viz.analysis.result import Result
from smsma_viz.analysis.small_groups import SmallGroups, obstacle
from smsma_viz.analysis.workspace import covariates_of
from smsma_viz.core.errors import InputError, listing
from smsma_viz.core.privacy import LEAST_GROUP
from smsma_viz.evaluation.combination import SidePredictor
from smsma_viz.evaluation.stability import Selection
from smsma_viz.model.fitted import Model
from smsma_viz.model.problem import Sample
from smsma_viz.model.stores.store import Store
from smsma_viz.study.adjustment import Adjustment
from smsma_viz.study.cohort import Cohort
from smsma_viz.tables.cells import level_key


def is_shareable(result: Result) -> bool:
    """Whether the model, as it stands, describes no small group."""
    if live := result.origin:
        return not (obstacle(result, live) or SmallGroups.find(result, live))
    return result.shareable


def check_shareable(result: Result) -> None:
    """Refuse a result that cannot be made anonymous."""
    if live := result.origin:
        if reason := obstacle(result, live):
            raise InputError(
                f"This result cannot be written without anyone's values: {reason}. "
                "Add people, or keep the scores and treat the files as patient data."
            )
    elif not is_shareable(result):
        raise InputError(
            f"This saved result may describe groups of fewer than {LEAST_GROUP} people, and hiding them takes the "
            "study's data. Fit the study again, and write that without scores."
        )


def anonymous(result: Result) -> Result:
    """With whatever rests on a small group merged into the rest, or left out. docs/files.md gives the rules."""
    check_shareable(result)
    if result.origin:
        result = _without_small_groups(result, result.origin)
    elif result.people is None:
        return result
    return replace(
        result,
        spaces={name: space.without_individuals() for name, space in result.spaces.items()},
        covariate_space=result.covariate_space and _without_small_sites(result.covariate_space),
        people=None,
        details=replace(details_of(result), nested_scores={}, roster=None),
        ledger=Ledger(coarse_findings(result.findings, result.about)),
    )


def _without_small_groups(result: Result, live: Live) -> Result:
    small = SmallGroups.find(result, live)
    covariates, covariate_space = _merged_covariates(result, live, small)
    details, ranges = details_of(result), live.ranges
    model = _without_rare_parts(result.model, small, dict.fromkeys(small.blocks, small.components))
    direct = details.direct and _without_rare_parts(
        details.direct, small, {name: each.direct for name, each in small.blocks.items()}
    )
    combinations = details.combinations
    if small.in_slopes:
        merged = _merged_cohort(live.cohort, covariates, small)
        model, direct = _adjusted_again(model, live, merged), direct and _adjusted_again(direct, live, merged)
        combinations = _combined_again(result, live, merged, model, direct)
        ranges = Ranges.learn(model, merged, live.problem.rows)  # or its means, less the model's, would be theirs
    shown = {
        name: np.outer(~block.features, ~(block.loadings | small.components)) for name, block in small.blocks.items()
    }
    loadings = {name: np.where(shown[name], result.details.loadings[name], 0) for name in shown}
    selection, scan = result.findings.selection, result.findings.scan
    if scan and any(block.features.any() for block in small.blocks.values()):
        rows = {
            name: result.spaces[name].describe(each.features[:, None], ["rare"]) for name, each in small.blocks.items()
        }
        scan = scan_without(scan, {name: each["rare"].to_numpy(bool) for name, each in rows.items()})
    return replace(
        result,
        model=model,
        summary=replace(result.summary, notes=[*result.notes, *_notes(small)]),
        spaces={
            name: result.spaces[name].withholding(each.levels, each.features) for name, each in small.blocks.items()
        },
        covariate_space=covariate_space,
        details=replace(
            details,
            loadings=loadings,
            ranges=ranges,
            direct=direct,
            combinations=combinations,
            patterns=_patterns(result, small),
        ),
        origin=None,
        shareable=True,
        ledger=Ledger(replace(result.findings, scan=scan, selection=selection and _selection(selection, small))),
    )


def _patterns(result: Result, small: SmallGroups) -> dict[str, dict[str, np.ndarray]]:
    """None if a hidden score may have gone into them; they are then rebuilt from the loadings that are left."""
    if small.components.any() or any(block.loadings.any() for block in small.blocks.values()):
        return {}
    return {
        name: {block: np.where(small.blocks[block].features, 0, values) for block, values in by_block.items()}
        for name, by_block in details_of(result).patterns.items()
    }


def _merged_covariates(result: Result, live: Live, small: SmallGroups) -> tuple[np.ndarray, Adjustment | None]:
    """Those whom the covariates single out get everyone else's average, so that no slope is theirs."""
    problem, space = live.problem, result.covariate_space
    covariates = problem.covariates.copy()
    if space is None:
        return covariates, None
    if space.ancestry is not None:  # The loadings of an axis that a few people span are their genotypes.
        loadings = space.ancestry["loadings"]
        axes = covariates[:, space.names.index(space.components[0]) :][:, : loadings.shape[1]]
        theirs = 2 * (axes[small.rows] ** 2).sum(axis=0) > (axes[problem.rows] ** 2).sum(axis=0)
        axes[:, theirs] = 0
        space = replace(space, ancestry=space.ancestry | {"loadings": np.where(theirs, 0, loadings)})
    others = covariates[np.setdiff1d(problem.rows, small.rows)]
    covariates[small.rows] = others[0] + (others - others[0]).mean(axis=0) if len(others) else 0
    return covariates, space.withholding(small.levels)


def _without_rare_parts(model: Model, small: SmallGroups, hidden: dict[str, np.ndarray]) -> Model:
    """`hidden` marks, by block, the components whose weights go."""
    blocks = {}
    for name, block in model.blocks.items():
        kept = ~small.blocks[name].features[block.scaler.features]
        scaler = block.scaler.of_features(kept)
        blocks[name] = replace(block, scaler=scaler, weights=np.where(hidden[name], 0, block.weights[kept]))
    return replace(model, blocks=blocks)


def _merged_cohort(cohort: Cohort, covariates: np.ndarray, small: SmallGroups) -> Cohort:
    """With these covariates, and without the cells that slopes would give."""
    blocks = cohort.blocks
    for name, block in small.blocks.items():
        if block.cells:
            values = np.array(blocks[name].values)
            for feature, rows in block.cells.items():
                values[feature, rows] = np.nan
            blocks[name] = replace(blocks[name], values=values)
    x, y = ({name: blocks[name] for name in side} for side in (cohort.x, cohort.y))
    assert cohort.covariates is not None
    return replace(cohort, x=x, y=y, covariates=pd.DataFrame(covariates, *cohort.covariates.axes))


def _adjusted_again(model: Model, live: Live, cohort: Cohort) -> Model:
    """The same weights, with centres, slopes and scales learned from `cohort`."""
    used = {name: Store(cohort.blocks[name].values[block.scaler.features]) for name, block in model.blocks.items()}
    problem = replace(live.problem, x=used, y={}, covariates=covariates_of(cohort))
    # The slopes are those of the values as read: less those of the harmonised values, they would be a few people's.
    sample, harmonised = (
        Sample(replace(problem, sites=sites), problem.rows, live.fit.settings.scale) for sites in (None, problem.sites)
    )
    blocks = {}
    for name, block in model.blocks.items():
        harmony = harmonised.x[name].scaler().harmony
        scaler = replace(sample.x[name].scaler(), features=block.scaler.features, harmony=harmony)
        blocks[name] = replace(block, scaler=scaler)
    return replace(model, blocks=blocks, design=sample.design, outcome=sample.outcome_scaler)


def _combined_again(
    result: Result, live: Live, cohort: Cohort, model: Model, direct: Model | None
) -> dict[str, Mapping[str, SidePredictor]]:
    """With the covariates of `cohort`, whose slopes are nobody's own."""
    problem = replace(live.problem, x={}, y={}, covariates=covariates_of(cohort))
    sample, found = Sample(problem, problem.rows, live.fit.settings.scale), dict[str, Mapping[str, SidePredictor]]()
    for names, covariates in stacked_choices(result):
        stack, under = (live.combiner.direct, direct) if direct and covariates else (live.combiner.of_components, model)
        learned = replace(stack, model=under, sample=sample).learn(names, covariates)
        found[subset_key(model, names, covariates)] = {key: learned[key] for key in result.readouts()}
    return found


def _selection(selection: Selection, small: SmallGroups) -> Selection:
    frequency, sign, in_any = {}, {}, {}
    for name, block in small.blocks.items():
        shown = np.outer(~block.features, ~small.components)
        frequency[name], sign[name] = (np.where(shown, each[name], 0) for each in (selection.frequency, selection.sign))
        in_any[name] = np.where(block.features, 0, selection.in_any[name])
    return replace(selection, frequency=frequency, sign=sign, in_any=in_any)


def _without_small_sites(space: Adjustment) -> Adjustment:
    """A site that was pooled becomes one that the model does not know."""
    sites = {
        column: {value: level for value, level in pools.items() if level_key(value) == level_key(level)}
        for column, pools in space.sites.items()
    }
    return replace(space, sites=sites)


def _notes(small: SmallGroups) -> list[str]:
    done = []
    if small.in_slopes:
        done.append("those whom the covariates single out are merged with the rest")
    for name, block in small.blocks.items():
        if block.features.any():
            done.append(f"{block.features.sum():,} of the features of {name} are left out")
        if len(hidden := np.flatnonzero(block.loadings & ~small.components)):
            done.append(f"the loadings of {name} are 0 in component {listing(hidden + 1)}")
    if named := [name for name, block in small.blocks.items() if block.direct.any()]:
        done.append(f"the combined prediction does without {listing(named)}")
    if small.components.any():
        done.append(f"the weights are 0 in component {listing(np.flatnonzero(small.components) + 1)}")
    return [f"So that nothing describes fewer than {LEAST_GROUP} people, {'; '.join(done)}."] if done else []
