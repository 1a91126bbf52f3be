"""Groups of subjects who stay together in folds, shuffles and bootstraps."""

import numpy as np

SAME_PERSON = 2**-1.5
"""The kinship above which two samples are of one person, or of identical twins."""
FEWEST_FAMILIES = 10  # as many as there are folds
ALWAYS_WHOLE = 8  # people


def joined(groups: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """`groups`, a code for each subject, with the groups of each pair of subjects made one. Codes count from 0."""
    from scipy.sparse import coo_array, csgraph

    codes = np.unique(groups, return_inverse=True)[1]
    ones, others = codes[pairs[:, :2].astype(np.intp)].T
    links = coo_array((np.ones(len(pairs)), (ones, others)), shape=(codes.max() + 1,) * 2)
    return csgraph.connected_components(links, directed=False)[1][codes]


def families_of(groups: np.ndarray, relatives: np.ndarray) -> np.ndarray:
    """`groups` joined through `relatives`: rows of two subjects' positions and their kinship.

    A pedigree of more than a tenth of everyone would leave nobody to hold out, so it is parted into its branches.
    That never parts one of `groups`, or two samples of one person.
    """
    units = joined(groups, relatives[relatives[:, 2] > SAME_PERSON])
    families, unit_sizes = joined(units, relatives), np.bincount(units)
    most = max(len(groups) // FEWEST_FAMILIES, ALWAYS_WHOLE * int(np.median(unit_sizes)))
    ends = relatives[:, :2].astype(np.intp)
    for family in np.flatnonzero(np.bincount(families) > most):
        members, inside = families == family, families[ends[:, 0]] == family
        its_units, places = np.unique(units[members], return_inverse=True)
        kinship = np.zeros((len(its_units), len(its_units)), np.float32)
        np.maximum.at(kinship, tuple(np.searchsorted(its_units, units[ends[inside]]).T), relatives[inside, 2])
        families[members] = len(groups) * (family + 1) + _branches(kinship, unit_sizes[its_units], most)[places]
    return np.unique(families, return_inverse=True)[1]


def _branches(kinship: np.ndarray, sizes: np.ndarray, most: int) -> np.ndarray:
    """Join the most closely related first, by their mean kinship, for as long as a branch stays within `most`."""
    from scipy.cluster.hierarchy import average
    from scipy.spatial.distance import squareform

    branches = np.arange(len(sizes))
    if len(sizes) < 2:
        return branches
    members = [[unit] for unit in branches]
    for one, other, *_ in average(1 - squareform(np.maximum(kinship, kinship.T), checks=False)):
        members.append(members[int(one)] + members[int(other)])
        if sizes[members[-1]].sum() <= most:
            branches[members[-1]] = members[-1][0]
    return branches
