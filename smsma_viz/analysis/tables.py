"""A result as DataFrames."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from smsma_viz.analysis.ranges import thinned
from smsma_viz.analysis.solution import Solution
from smsma_viz.analysis.workspace import people_in
from smsma_viz.core.errors import InputError, unknown
from smsma_viz.core.privacy import LEAST_GROUP, rests_on_few
from smsma_viz.model.fit import ratio
from smsma_viz.study.demographics import DEMOGRAPHICS
from smsma_viz.targets.continuous import correlation
from smsma_viz.targets.logistic import inverse_sd

MOST_CONFOUNDS = 30
MOST_CLUSTERED = 2000


def component_columns(result: Solution) -> dict[str, np.ndarray]:
    """Variances are percentages of the block; the estimate is in log odds per standard deviation of the score."""
    model, summary = result.model, result.summary
    columns = {f"nonzero_{name}": block.n_nonzero for name, block in summary.blocks.items()}
    for name, block in summary.blocks.items():
        columns[f"variance_{name}"] = 100 * np.diff(block.cumulative_variance, prepend=0)
    for name, fitted in model.blocks.items():
        if len(model.names(fitted.side)) > 1:
            columns[f"super_weight_{name}"] = fitted.super_weights
    if len(model.sides) == 2:
        columns["r_xy_training"] = summary.correlation
    for readout in result.readouts().values():
        columns |= readout.component_columns()
    return columns | {f"holds_{name}": flags for name, flags in result.holds().items()}


def component_table(result: Solution) -> pd.DataFrame:
    return pd.DataFrame(component_columns(result), pd.RangeIndex(1, result.n_components + 1, name="component"))


def score_table(scores: Mapping[str, np.ndarray], subjects: list[str]) -> pd.DataFrame:
    columns = {f"{name}_{k}": column for name, values in scores.items() for k, column in enumerate(values.T, 1)}
    return pd.DataFrame(columns, pd.Index(subjects, name="subject"))


def feature_table(result: Solution, block: str, layer: str, all_snps: bool = True) -> pd.DataFrame:
    components = {f"component_{k}": k for k in range(1, result.n_components + 1)}
    sums = ["any"] if layer == "stability" else result.summed_components
    names: dict[str, int | str] = {**components, **{name: name for name in sums}}
    values = np.column_stack([result.feature_values(block, each, layer) for each in names.values()])
    space = result.space(block)
    describe = space.describe if all_snps else space.describe_briefly
    table = describe(values, list(names))
    if layer == "stability":
        table[list(names)] = table[list(names)].abs()
    return table


def clusters(result: Solution, n_clusters: int, side: str) -> pd.Series:
    from scipy.cluster.hierarchy import fcluster, ward
    from scipy.spatial import KDTree

    people = result.per_subject()
    if side not in people.scores:
        raise InputError(unknown("side", side, people.scores))
    if n_clusters not in range(1, len(people.subjects) + 1):
        raise InputError(f"n_clusters must be a whole number from 1 to {len(people.subjects)}, not {n_clusters!r}.")
    scores = people.scores[side] * inverse_sd(people.scores[side])
    # Ward's cost is quadratic, so a large cohort's tree grows on some subjects, and the rest join their nearest.
    some = np.sort(thinned(scores[:, 0].argsort(kind="stable"), max(MOST_CLUSTERED, n_clusters)))
    found = fcluster(ward(scores[some]), n_clusters, "maxclust")
    if len(some) < len(scores):
        found = found[KDTree(scores[some]).query(scores)[1]]
    return pd.Series(found, pd.Index(people.subjects, name="subject"), name="cluster")


def variables(result: Solution) -> pd.DataFrame:
    """What may explain a score, for the subjects fitted: covariates, global image means, then clinical columns."""
    live = result.live("Comparing scores with clinical columns")
    cohort, rows = live.cohort, live.problem.rows
    columns = {}
    if cohort.covariates is not None and cohort.covariate_space is not None:
        for name in cohort.covariate_space.columns:
            columns[name] = (cohort.clinical if name in cohort.clinical else cohort.covariates)[name].to_numpy()
    for name, block in cohort.blocks.items():
        if "global_mean" in block.quality:
            columns[f"{name} global mean"] = np.asarray(block.quality["global_mean"], float)
    for name in sorted(cohort.clinical, key=lambda name: str(name).casefold() not in DEMOGRAPHICS):
        column = cohort.clinical[name]
        if 1 < column.nunique() <= (len(column) if column.dtype.kind == "f" else len(column) // 3):
            columns.setdefault(str(name), column.to_numpy())
    return pd.DataFrame(columns, pd.Index(cohort.subjects, name="subject")).iloc[rows]


def confounds(result: Solution) -> pd.DataFrame:
    """Without what rests on a small group: a flag's r is its bearers' scores, and their score's r is their values."""
    fitted, problem = result.per_subject(), result.live("Comparing scores with clinical columns").problem
    columns, people, sides = variables(result).iloc[:, :MOST_CONFOUNDS], people_in(problem, problem.rows), []
    for side, scores in fitted.known_scores.items():
        has = ~np.isnan(scores[:, 0])
        sides.append(_relations(score_table({side: scores}, fitted.subjects)[has], columns[has], people[has]))
    return pd.concat(sides, axis=1).rename_axis("variable")


def _relations(scores: pd.DataFrame, columns: pd.DataFrame, everyone: np.ndarray) -> pd.DataFrame:
    """Columns x scores: r, or eta for categories."""
    rows = {}
    for name, column in columns.items():
        is_number = column.dtype.kind == "f"
        known = column.notna().to_numpy()
        if not is_number:
            sizes = pd.Series(everyone).groupby(column.to_numpy()).transform("nunique")
            known = (sizes >= LEAST_GROUP).to_numpy()
        values, among, people = column[known].to_numpy(), scores[known], everyone[known]
        if len(np.unique(values)) < 2 or (is_number and rests_on_few(values - np.median(values), people)):
            continue
        if is_number:
            found = np.array([correlation(score, values)[0] for score in among.to_numpy().T])
        else:
            found = ratio(among.groupby(values).transform("mean").std().to_numpy(), among.std().to_numpy())
        rows[name] = np.where([rests_on_few(score, people) for score in among.to_numpy().T], np.nan, found)
    return pd.DataFrame.from_dict(rows, orient="index", columns=scores.columns)
