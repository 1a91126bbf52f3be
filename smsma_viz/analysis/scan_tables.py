"""A scan's arrays as tables."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import betaincinv, ndtri, stdtr, stdtrit

from smsma_viz.core.privacy import LEAST_GROUP, runs_of
from smsma_viz.evaluation.scan.records import Hits, Scanned
from smsma_viz.evaluation.scan.sample import Effects, ScanSample

UPPER = 0.975  # of a 95% interval
QQ_POINTS = 500
NAMES, PLACES, MILLIMETRES = ("snp", "feature"), ("chromosome", "position", "minor_allele"), ("x_mm", "y_mm", "z_mm")
HIT_COLUMNS = (
    *("locus", "x_block", "x_feature", *PLACES, "y_block", "y_feature", *MILLIMETRES),
    *("r", "effect", "low", "high", "t", "p", "p_feature", "p_corrected", "x_row", "y_row"),
)
UPLOADED = {
    **{"chromosome": "CHR", "position": "POS", "snp": "SNP", "major_allele": "alleleA", "minor_allele": "alleleB"},
    **{"effect": "BETA", "se": "SE", "p": "P", "n": "N"},
}
"""Not A1 and A2: FUMA takes A1 for the effect allele, and LocusZoom for the other."""


def effect_columns(effects: Effects) -> dict[str, np.ndarray]:
    dfs, which = np.unique(effects.df, return_inverse=True)
    effect, margin, t = effects.effect, stdtrit(dfs, UPPER)[which] * effects.se, effects.t.astype(float)
    columns = {"r": effects.r, "effect": effect, "se": effects.se, "low": effect - margin, "high": effect + margin}
    return columns | {"t": t, "p": 2 * stdtr(effects.df, -np.abs(t))}


def for_upload(snps: pd.DataFrame) -> pd.DataFrame:
    tested = snps.loc[snps["p"].notna(), [column for column in UPLOADED if column in snps]]
    return tested.assign(p=tested["p"].clip(np.finfo(float).tiny)).rename(columns=UPLOADED)


def rows_named(described: pd.DataFrame, name: str) -> list[int]:
    return [
        row for column in NAMES if column in described for row in np.flatnonzero(described[column] == name).tolist()
    ]


def hit_table(found: Scanned, described: Mapping[str, pd.DataFrame], kind: str) -> pd.DataFrame:
    """The ``"loci"`` or ``"pairs"`` of every X block. Loci are numbered from 1."""
    tables, first = [], 1
    for name, links in found.links.items():
        hits: Hits = getattr(links, kind)
        x = _features(described[name], hits.x, "x", name, PLACES)
        numbers = effect_columns(hits.effects) | {"p_feature": hits.p_feature, "p_corrected": hits.p_corrected}
        tables.append(x.assign(locus=first + hits.locus, **numbers).join(_y_features(found, described, hits.y)))
        first += len(links.loci.x)
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    table = table.reindex(columns=[each for each in HIT_COLUMNS if each in table or each not in PLACES + MILLIMETRES])
    return table.astype({each: "Int64" for each in ("chromosome", "position", "y_row") if each in table})


def _y_features(found: Scanned, described: Mapping[str, pd.DataFrame], features: np.ndarray) -> pd.DataFrame:
    parts, first = [], 0
    for name in found.y_blocks:
        inside = np.flatnonzero((features >= first) & (features < first + len(described[name])))
        parts.append(_features(described[name], features[inside] - first, "y", name, MILLIMETRES).set_axis(inside))
        first += len(described[name])
    return pd.concat(parts)


def _features(described: pd.DataFrame, rows: np.ndarray, side: str, block: str, more: tuple[str, ...]) -> pd.DataFrame:
    """A feature without a name, such as a knot, goes by its row."""
    chosen = described.iloc[rows].reset_index(drop=True)
    names = next((chosen[column] for column in NAMES if column in chosen), pd.Series(rows)).astype(object)
    own = {f"{side}_block": block, f"{side}_feature": names, f"{side}_row": rows}
    return chosen[[column for column in more if column in chosen]].assign(**own)


def genotype_table(copies: np.ndarray, values: np.ndarray, sample: ScanSample) -> pd.DataFrame:
    """`values` is one row. Adjusting removes the covariates' slopes as they are with the SNP in the model."""
    is_known = ~np.isnan(copies + values[0])
    slope = sample.effects(copies[None], values).effect[0]
    rest = np.where(is_known, values - slope * copies, np.nan)
    adjusted = sample.residuals(rest)[0] + slope * copies + (rest[0, is_known].mean() if is_known.any() else 0)
    present, rows = np.unique(copies[is_known]), []
    counts = np.array([len(np.unique(sample.people[is_known & (copies == each)])) for each in present])
    for run in runs_of(counts, LEAST_GROUP) if np.isfinite(slope) else []:
        group = adjusted[is_known & np.isin(copies, present[run])]
        n, mean = counts[run].sum(), group.mean()
        margin = stdtrit(n - 1, UPPER) * group.std(ddof=1) / np.sqrt(n)
        rows.append((" or ".join(f"{each:g}" for each in present[run]), n, mean, mean - margin, mean + margin))
    return pd.DataFrame(rows, columns=["copies", "n", "mean", "low", "high"])


def qq_table(log_p: np.ndarray) -> pd.DataFrame:
    """The band is for independent tests, so LD makes it too narrow."""
    observed = -np.sort(-log_p[~np.isnan(log_p)])
    n = len(observed)
    ranks = np.unique(np.geomspace(1, n, QQ_POINTS).round().astype(int)) if n else np.zeros(0, int)
    low, high = (-np.log10(betaincinv(ranks, n + 1 - ranks, share)) for share in (UPPER, 1 - UPPER))
    expected = -np.log10((ranks - 0.5) / max(n, 1))
    return pd.DataFrame({"expected": expected, "observed": observed[ranks - 1], "low": low, "high": high})


def inflation(log_p: np.ndarray) -> float:
    """The median p as a chi-square with one degree of freedom, over the null's."""
    tested = log_p[~np.isnan(log_p)]
    return float((ndtri(10 ** -np.median(tested) / 2) / ndtri(0.25)) ** 2) if len(tested) else np.nan
