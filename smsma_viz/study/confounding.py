"""Sites, ancestry and relatives: found in the data, and allowed for unless the study says otherwise."""

from dataclasses import replace
from itertools import compress
from typing import cast

import numpy as np
import pandas as pd

from smsma_viz.core.errors import InputError, counted, listing
from smsma_viz.core.privacy import LEAST_GROUP
from smsma_viz.core.progress import Progress
from smsma_viz.modalities.genotypes.ancestry import AncestryAxes
from smsma_viz.modalities.genotypes.genotypes import Genotypes
from smsma_viz.modalities.genotypes.kinship import FEWEST_SNPS, SECOND_DEGREE
from smsma_viz.modalities.genotypes.population import ENOUGH_SNPS, Population, find_population, project_ancestry
from smsma_viz.study import cache
from smsma_viz.study.adjustment import UNKNOWN_SITE, Adjustment
from smsma_viz.study.clinical import blaming
from smsma_viz.study.cohort import Cohort, Confounding
from smsma_viz.study.incomplete import remark
from smsma_viz.study.matching import Match, Matching, NamedSource
from smsma_viz.tables.families import SAME_PERSON, families_of

SMALL_SITES = "(small sites)"
FEWEST_AT_NEW_SITE = 20
DECIDES = 0.8
"""The share of the diagnosis's variance that lies between sites, past which little is left to compare within them."""


def widest_genotypes(blocks: list[NamedSource]) -> NamedSource | None:
    """The block that tells most about ancestry and kinship."""
    genetic = (block for block in blocks if block.source.is_genetic)
    return max(genetic, key=lambda block: sum(path.stat().st_size for path in block.source.files()), default=None)


def controlled(cohort: Cohort, matching: Matching, n_ancestry: int | None, progress: Progress) -> Cohort:
    """The cohort with its covariates, and with relatives and the people of each small site in one group."""
    subjects, clinical = cohort.subjects, matching.clinical
    groups = np.arange(len(subjects)) if cohort.groups is None else cohort.groups
    people = matching.people_among(subjects)
    cells = clinical.sites.loc[subjects].fillna("")
    pools = {name: _pools(cells[name], people) for name in cells if cells[name].nunique() > 1}
    links = [_small_site_links(cells[name], people) for name in pools]
    done = [each.remark(subjects, people) for each in clinical.conditions]
    done += remark(cohort) + [_site_remark(name, cells[name], people) for name in pools]
    sites = {name: pool for name, pool in pools.items() if len(set(pool.values())) > 1}
    levels = pd.DataFrame({name: cells[name].map(pool) for name, pool in sites.items()}, cells.index)
    if sites and cohort.harmonised:
        done.append(f"Each site's variance was evened out too, as in ComBat, in {listing(cohort.harmonised)}.")

    population = Population(0, np.zeros((0, 3)), np.zeros((len(subjects), 0)), None, np.zeros(0, int), np.zeros((0, 0)))
    unchecked = []
    if block := widest_genotypes([match.block for match in matching.matches.values()]):
        population = _population(matching.matches[block.name], cohort, n_ancestry, progress)
        done += _population_remarks(population, n_ancestry)
        unchecked = _unchecked(population, n_ancestry)
    overall = {name: block.space.overall for name, block in cohort.blocks.items() if block.space.overall}
    done += [
        f"{measure.capitalize()} was removed from the features of {name}, so that maps show what matters beyond it. "
        "Predictions used both."
        for name, measure in overall.items()
    ]
    groups = families_of(groups, np.concatenate([population.relatives, *links]))
    pairs = population.relatives[:, :2].astype(int)
    if n_parted := int((groups[pairs[:, 0]] != groups[pairs[:, 1]]).sum()):
        done.append(
            "A pedigree of more than a tenth of the subjects is held out branch by branch, which parts "
            f"{counted(n_parted, 'pair')} of relatives."
        )
    cohort = replace(
        cohort,
        people=pd.factorize(people)[0],
        groups=groups if groups.max() + 1 < len(subjects) else None,
        relatives=[(subjects[int(one)], subjects[int(other)], kinship) for one, other, kinship in population.relatives],
        pedigree=(population.pedigree, population.relationship) if len(population.pedigree) else None,
        confounding=Confounding(done, unchecked, _inseparable(cohort, levels)),
    )
    with blaming("clinical.covariates"):
        covariates = clinical.covariates.loc[subjects]
        adjustment = Adjustment.of(covariates, sites, population.axes, overall, clinical.products)
        return _adjusted(cohort, adjustment, covariates, levels, population.scores, is_fitted=True)


def controlled_as_before(
    cohort: Cohort, matching: Matching, genotypes: Match | None, adjustment: Adjustment, progress: Progress
) -> Cohort:
    """New people with an earlier study's covariates. A site or an ancestry that is not known counts as average."""
    subjects, remarks, new_sites = cohort.subjects, [], []
    levels = pd.DataFrame(index=cohort.clinical.index)
    for name in adjustment.sites:
        cells = matching.clinical.site_like(name).reindex(subjects)
        levels[name] = adjustment.site_levels(name, cells)
        n_unknown = int((is_unknown := levels[name] == UNKNOWN_SITE).sum())
        if name == adjustment.finest_site and cohort.harmonised:
            new_sites = _large_sites(cells.where(is_unknown), matching.people_among(subjects))
            if n_new := sum(map(len, new_sites)):
                n_unknown -= n_new
                remarks.append(
                    f"The {n_new:,} at {counted(len(new_sites), 'new site')} ({name}) were harmonised from their own "
                    "data, so each is scored against the others at that site. Probabilities hold only if its mix of "
                    "patients is like the study's."
                )
        if n_unknown:
            remarks.append(
                f"The site ({name}) is absent, or unknown to the model, for {counted(n_unknown, 'person', 'people')}: "
                "scored at the training sites' average."
            )
    scores = np.full((len(subjects), len(adjustment.components)), np.nan)
    has = np.isin(subjects, list(genotypes.labels) if genotypes else [])
    if adjustment.ancestry and genotypes and has.any():
        labels, places = _labels(genotypes, list(compress(subjects, has)))
        axes, source = AncestryAxes.from_record(adjustment.ancestry), cast(Genotypes, genotypes.block.source)
        with blaming(genotypes.block.key):
            scores[has] = project_ancestry(source, labels, axes, progress)[places]
    if n_unknown := int(np.isnan(scores).any(axis=1).sum()):
        who = counted(n_unknown, "person", "people")
        remarks.append(f"No genotypes tell the ancestry of {who}: scored at the training average.")
    with blaming("clinical.covariates"):
        covariates = matching.clinical.covariates.loc[subjects]
        cohort = replace(cohort, remarks=remarks, new_sites=new_sites)
        return _adjusted(cohort, adjustment, covariates, levels, np.nan_to_num(scores))


def _large_sites(cells: pd.Series, people: np.ndarray) -> list[np.ndarray]:
    """The rows of each site that has enough people for a mean and a variance of its own."""
    by_site = cells.groupby(cells.to_numpy()).indices.values()
    return [rows for rows in by_site if len(set(people[rows])) >= FEWEST_AT_NEW_SITE]


def _adjusted(
    cohort: Cohort,
    adjustment: Adjustment,
    covariates: pd.DataFrame,
    levels: pd.DataFrame,
    scores: np.ndarray,
    is_fitted: bool = False,
) -> Cohort:
    if not adjustment.columns:
        return cohort
    for name in adjustment.measures:
        block = cohort.blocks.get(name)
        measure = block.space.overall_measure(block.quality) if block else np.full(len(scores), np.nan)
        if is_fitted:
            measure = np.nan_to_num(measure, nan=np.nanmean(measure))
        scores = np.column_stack([scores, measure])
    return replace(cohort, covariates=adjustment.table(covariates, levels, scores), covariate_space=adjustment)


def _small_sites(cells: pd.Series, people: np.ndarray) -> np.ndarray:
    """For each subject, whether their site is not given, or has too few people for a mean of its own."""
    sizes = pd.Series(people, cells.index).groupby(cells).transform("nunique")
    return ((sizes < LEAST_GROUP) | (cells == "")).to_numpy()


def _pools(cells: pd.Series, people: np.ndarray) -> dict[str, str]:
    """The level that stands for each site. Small sites share one, or join the largest site if even that is small."""
    small = _small_sites(cells, people)
    pool = SMALL_SITES if small.all() or len(set(people[small])) >= LEAST_GROUP else cells[~small].mode()[0]
    return dict(sorted(zip(cells, np.where(small, pool, cells).tolist(), strict=True)))


def _small_site_links(cells: pd.Series, people: np.ndarray) -> np.ndarray:
    """Their shift is not removed, so the people of a small site resemble each other as relatives do."""
    rows = np.flatnonzero(_small_sites(cells, people) & (cells != ""))
    firsts = pd.Series(rows).groupby(cells.to_numpy()[rows]).transform("first").to_numpy()
    return np.column_stack([rows, firsts, np.full(len(rows), SECOND_DEGREE)])


def _site_remark(name: str, cells: pd.Series, people: np.ndarray) -> str:
    small = _small_sites(cells, people)
    parts = [f"The data were adjusted for {counted(cells[~small].nunique(), 'site')} (column {name})."]
    if n_small := cells[small & (cells != "")].nunique():
        parts.append(f"Sites of under {LEAST_GROUP} people ({n_small:,}) were pooled, each kept together in folds.")
    if n_blank := int((cells == "").sum()):
        parts.append(f"The site was not given for {counted(n_blank, 'subject')}.")
    return " ".join(parts)


def _inseparable(cohort: Cohort, levels: pd.DataFrame) -> str:
    if not cohort.targets:
        return ""
    what, target = next(iter(cohort.targets.items()))
    for compared, coded in target.comparisons(what, np.arange(len(levels))).items():
        values = pd.Series(coded, levels.index).dropna()
        between = {name: values.groupby(levels[name]).transform("mean").var() for name in levels}
        if deciding := [name for name in levels if between[name] >= DECIDES * values.var()]:
            return (
                f"The site ({listing(deciding)}) decides {f'the {what}' if compared == what else compared}, so the two "
                "cannot be told apart: whatever separates the subjects could be the scanner."
            )
    return ""


def _labels(match: Match, subjects: list[str]) -> tuple[list[str], np.ndarray]:
    """The block's distinct labels for these subjects, and each subject's place among them."""
    labels, places = np.unique([match.labels[subject] for subject in subjects], return_inverse=True)
    return labels.tolist(), places


def _population(match: Match, cohort: Cohort, n_ancestry: int | None, progress: Progress) -> Population:
    """With subjects, not the block's labels, as its people. Those who lack the block are at the average."""
    rows = np.flatnonzero(cohort.blocks[match.block.name].has)
    source, (labels, places) = cast(Genotypes, match.block.source), _labels(match, [cohort.subjects[n] for n in rows])
    with blaming("clinical.ancestry"):
        found = cache.remembered(
            f"population{'' if n_ancestry is None else n_ancestry}",
            source,
            labels,
            lambda: find_population(source, labels, n_ancestry, progress),
            vars,
            lambda record: Population(**record),
        )
    first_rows = rows[np.unique(places, return_index=True)[1]]
    relatives = np.column_stack([first_rows[found.relatives[:, :2].astype(int)], found.relatives[:, 2]])
    pedigree = np.flatnonzero(np.isin(places, found.pedigree))
    within = np.searchsorted(found.pedigree, places[pedigree])
    relationship = found.relationship[np.ix_(within, within)]
    scores = np.zeros((len(cohort.subjects), found.scores.shape[1]))
    scores[rows] = found.scores[places]
    return Population(found.n_independent, relatives, scores, found.axes, rows[pedigree], relationship)


def _population_remarks(population: Population, n_ancestry: int | None) -> list[str]:
    remarks, n_components = [], population.scores.shape[1]
    if n_components:
        why = "as many as the genotypes showed" if n_ancestry is None else "as specified"
        remarks.append(f"The data were adjusted for {counted(n_components, 'ancestry component')}, {why}.")
    elif n_ancestry is None and population.n_independent >= ENOUGH_SNPS:
        remarks.append("The genotypes showed one uniform population, so ancestry was not adjusted for.")
    if n_pairs := len(population.relatives):
        n_same = int((population.relatives[:, 2] > SAME_PERSON).sum())
        same = f", {n_same:,} of them duplicates or identical twins" if n_same else ""
        remarks.append(
            f"The genotypes showed {counted(n_pairs, 'pair')} of relatives{same}. "
            "Relatives were kept together in folds, permutations and bootstraps."
        )
    elif population.n_independent >= ENOUGH_SNPS:
        remarks.append("The genotypes showed no relatives up to the second degree.")
    return remarks


def _unchecked(population: Population, n_ancestry: int | None) -> list[str]:
    if population.n_independent >= ENOUGH_SNPS:
        return ["Ancestry is unchecked, as the study sets ancestry = 0."] if n_ancestry == 0 else []
    relatives = "relatives" if population.n_independent < FEWEST_SNPS else "all but the closest relatives"
    return [
        f"Ancestry is unchecked, and so are {relatives}: that takes about {ENOUGH_SNPS:,} independent SNPs, and the "
        f"genotypes have {population.n_independent:,}. A mixture of populations could pass for an effect."
    ]


def check_ancestry(blocks: list[NamedSource], n_ancestry: int | None) -> None:
    if n_ancestry and not widest_genotypes(blocks):
        raise InputError(
            "Adjusting for ancestry needs a block of genotypes. Add one, or leave out `ancestry`.", "clinical.ancestry"
        )
