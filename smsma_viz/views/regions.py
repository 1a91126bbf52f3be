"""A map as tables of clusters and of atlas regions."""

import numpy as np
import pandas as pd
from nibabel.affines import apply_affine

from smsma_viz.views.anatomy import SliceAnatomy
from smsma_viz.views.brain import MOST_ROWS
from smsma_viz.views.chart import EFFECT, EFFECT_HEADER, Grid, coordinates, effect_cells, number
from smsma_viz.views.gazetteer import KINDS, REGION, UNLABELLED, Gazetteer, hemispheres, place_name, sided
from smsma_viz.views.slices import VolumeMap

COLUMNS = ["region", "side", "sign", "size_ml", "x", "y", "z", "share", "covers", "peaks"]
XYZ = ["x", "y", "z"]
SPECK_ML, SPECK_SHARE = 0.5, 0.1  # a speck is under both; the share is of the heaviest row's weight
MOST_NAMED, MOST_COVERED, LEAST_COVERED = 3, 6, 0.03
REGIONS_SHARE, LOBES_SHARE = 0.5, 0.7  # of a cluster, that its name must account for
LEAST_NAMED = 0.1  # of a cluster
MOST_PEAKS, PEAK_GAP_MM = 4, 16
BOTH_SIDES = 0.15  # of a cluster's volume, on its lesser side
CENTRAL_MM = 8  # a cluster on both sides that lies this close to x = 0, on average, is midline


def region_table(brain_map: VolumeMap, threshold: float, by: str = "cluster") -> pd.DataFrame:
    """A row per ``"cluster"`` or atlas ``"region"`` above the threshold, with its peak and share of the whole map.

    After a scan, each row also has the effect of the outcome at its knot of largest t.
    """
    anatomy, gazetteer, rows = brain_map.anatomy, brain_map.anatomy.gazetteer, []
    if not brain_map.is_empty and len(voxels := _shown_voxels(brain_map, threshold)):
        by_region = by == "region" and gazetteer
        parts = voxels.groupby(["sign", "kind", "name", "side"] if by_region else ["sign", "cluster"], observed=True)
        sizes = parts["size"].agg(["sum", "count", "max"])
        voxel_ml, total = anatomy.space.grid.voxel_size.prod() / 1000, np.abs(brain_map.volume).sum()
        is_speck = (sizes["count"] * voxel_ml < SPECK_ML) & (sizes["sum"] < SPECK_SHARE * sizes["sum"].max())
        kept = sizes["sum"][~is_speck | (sizes["max"] == sizes["max"].max())].nlargest(MOST_ROWS)
        found = [parts.get_group(key) for key in kept.index]
        for part in sorted(found, key=lambda part: _kind(part) == UNLABELLED):
            peaks = _peaks(part)
            name, covers = (_name(gazetteer, part), _covers(part)) if gazetteer else ("(no atlas)", "")
            peak, share = peaks[0], part["size"].sum() / total
            place = [name, _side(part, peak), "+" if peak["sign"] > 0 else "−", len(part) * voxel_ml, *peak[XYZ]]
            rows.append([*place, share, covers, "; ".join(map(_peak_text, peaks)), *_effect(brain_map, part)])
    table = pd.DataFrame(rows, columns=COLUMNS + EFFECT if brain_map.tested else COLUMNS)
    table.attrs["notes"] = [brain_map.why_empty] if brain_map.is_empty else []
    return table


def _shown_voxels(brain_map: VolumeMap, threshold: float) -> pd.DataFrame:
    """A row per voxel above the threshold."""
    from scipy import ndimage

    # Transposed, the voxels are in memory order, which is several times quicker.
    volume, anatomy = brain_map.volume.T, brain_map.anatomy
    sizes = np.abs(volume)
    shown = (sizes >= threshold * brain_map.scale) & (sizes > 0)
    where = np.nonzero(shown)
    points = apply_affine(anatomy.space.affine, np.column_stack(where[::-1]))
    voxels = pd.DataFrame(points, columns=XYZ).assign(size=sizes[where], sign=np.sign(volume[where]))
    voxels["voxel"] = np.ravel_multi_index(where, volume.shape)
    if not len(voxels):
        return voxels
    box = tuple(slice(each.min(), each.max() + 1) for each in where)
    volume, sizes, shown = volume[box], sizes[box], shown[box]
    voxels["cluster"] = sum(ndimage.label(shown & side(volume, 0))[0][shown] for side in (np.greater, np.less))
    voxels["is_peak"] = (ndimage.maximum_filter(sizes, 3) == sizes)[shown]
    if (gazetteer := anatomy.gazetteer) is None:
        return voxels.assign(kind=REGION, side=hemispheres(points) if anatomy.space.in_mni else "")
    places = gazetteer.places(points)
    labels = places["label"].unique()
    names = places["label"].map({label: gazetteer.atlas.name(label) for label in labels}).astype("category")
    return voxels.join(places).assign(name=names)


def _effect(brain_map: VolumeMap, part: pd.DataFrame) -> list[float]:
    """The scan's `EFFECT` for the strongest knot in the part, or for the nearest to its peak if it holds none."""
    if brain_map.tested is None:
        return []
    space, table = brain_map.anatomy.space, brain_map.tested.table
    knots = np.ravel_multi_index(tuple(space.knots.T), space.grid.shape, order="F")
    if not len(inside := np.flatnonzero(np.isin(knots, part["voxel"]))):
        peak = part.loc[part["size"].idxmax(), XYZ].to_numpy(float)
        inside = np.linalg.norm(apply_affine(space.affine, space.knots) - peak, axis=1).argmin(keepdims=True)
    return list(table.loc[table["t"].iloc[inside].abs().fillna(0).idxmax(), EFFECT])


def _peaks(part: pd.DataFrame) -> list[pd.Series]:
    """The strongest voxel, then the local peaks that stand apart from all stronger ones."""
    peaks, left = [part.loc[part["size"].idxmax()]], part[part["is_peak"]]
    while len(peaks) < MOST_PEAKS:
        left = left[np.linalg.norm(left[XYZ].to_numpy() - peaks[-1][XYZ].to_numpy(float), axis=1) >= PEAK_GAP_MM]
        if left.empty:
            break
        peaks.append(left.loc[left["size"].idxmax()])
    return peaks


def _peak_text(peak: pd.Series) -> str:
    at = coordinates(peak[XYZ])
    return f"{sided(place_name(peak['kind'], peak['name']), peak['side'])} at {at}" if "name" in peak else at


def _side(part: pd.DataFrame, peak: pd.Series) -> str:
    shares = part["side"][part["side"] != ""].value_counts(normalize=True)
    if shares.empty:
        return ""
    if min(shares.get("left", 0), shares.get("right", 0)) >= BOTH_SIDES:
        return "midline" if part["x"].abs().mean() <= CENTRAL_MM else "bilateral"
    return str(peak["side"] if peak["side"] == "midline" else shares.idxmax())


def _kind(part: pd.DataFrame) -> int:
    """The commonest kind of named place, unless hardly any of the part has a name."""
    named = part["kind"][part["kind"] != UNLABELLED]
    return int(named.mode()[0]) if len(named) >= LEAST_NAMED * len(part) else UNLABELLED


def _name(gazetteer: Gazetteer, part: pd.DataFrame) -> str:
    """From the commonest kind of place: the fewest regions, or else lobes, that make up most of it."""
    kind = _kind(part)
    counts = part["label"][part["kind"] == kind].value_counts()
    names = leading(counts.groupby(gazetteer.atlas.name).sum(), REGIONS_SHARE)
    if kind != REGION:
        return place_name(kind, " and ".join(names[:2]))
    if len(names) > MOST_NAMED:
        names = leading(counts.groupby(gazetteer.atlas.lobe).sum(), LOBES_SHARE)
    return ", ".join(names[:MOST_NAMED]) + (" and others" if len(names) > MOST_NAMED else "")


def _covers(part: pd.DataFrame) -> str:
    """The main regions, with their shares of the volume."""
    names = part["kind"].map({kind: what for kind, (what, _) in KINDS.items()}).fillna(part["name"].astype(object))
    shares = names.value_counts(normalize=True).head(MOST_COVERED)
    main = shares[shares >= min(LEAST_COVERED, shares.max())]
    return ", ".join(f"{name} {share:.0%}" for name, share in main.items())


def leading(amounts: pd.Series, share: float) -> list:
    """The keys of the largest amounts that together exceed this share of the total."""
    ordered = amounts.sort_values(ascending=False, kind="stable")
    return list(ordered.index[ordered.cumsum() - ordered <= share * ordered.sum()])


def region_grid(table: pd.DataFrame, most: int = MOST_ROWS) -> Grid:
    if table.empty:
        return Grid(table.attrs["notes"] or ["Nothing reaches the threshold."], [])
    rows = [
        [
            row.region,
            row.side,
            row.sign,
            number(row.size_ml, 1),
            f"{row.share:.1%}",
            *effect_cells(row),
            row.covers,
            row.peaks.replace("; ", "\n").replace(" ", "\N{NO-BREAK SPACE}"),
        ]
        for row in table.head(most).itertuples()
    ]
    header = ["Region", "Side", "Sign", "Size (mL)", "Share", *EFFECT_HEADER, "Covers", "Peaks (mm)"]
    return Grid(header, rows).without_blanks()


def region_sums(anatomy: SliceAnatomy, values: np.ndarray) -> pd.Series:
    """Values by knot, summed over each named place, or over each half of the grid where there is no atlas."""
    if (gazetteer := anatomy.gazetteer) is None:
        is_left = anatomy.space.knots[:, 0] < anatomy.shape[0] / 2
        return pd.Series(values).groupby(np.where(is_left, "left half", "right half")).sum()
    places = gazetteer.places(apply_affine(anatomy.space.affine, anatomy.space.knots))
    # A knot spreads over its neighbourhood, so it counts for the nearest region, whatever it lies in.
    sums = places.assign(value=values).groupby(["label", "side"], observed=True)["value"].sum()
    names = [sided(gazetteer.atlas.name(label), side) for label, side in sums.index]
    return sums.groupby(names).sum()
