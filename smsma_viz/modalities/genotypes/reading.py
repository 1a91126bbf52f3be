"""Steps of reading a fileset that refuse what is too little to work with."""

from collections.abc import Sequence

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import Progress
from smsma_viz.modalities.genotypes.alignment import Aligned, align
from smsma_viz.modalities.genotypes.calls import Calls
from smsma_viz.modalities.genotypes.formats.fileset import Fileset
from smsma_viz.modalities.genotypes.genotype_space import GenotypeSpace
from smsma_viz.modalities.genotypes.qc import FileSurvey, Passed, Thresholds, below

# Above the share of common SNPs in one person's VCF of variant sites, where "absent" means the reference allele.
MIN_SHARE_OF_MODEL = 0.7


def survey_of(
    fileset: Fileset, labels: Sequence[str], progress: Progress, thresholds: Thresholds | None = None
) -> FileSurvey:
    chunks = fileset.chunks(labels, progress, "Reading genotypes")
    return FileSurvey(chunks, len(labels), fileset.header(), thresholds or Thresholds())


def require_snps(passed: Passed, fileset: Fileset) -> None:
    if not len(passed.variants):
        raise InputError(
            f"No SNP of {fileset.name} is left. {_account(passed.counts)}. Check the file and the options."
        )


def aligned_to(survey: FileSurvey, space: GenotypeSpace, fileset: Fileset) -> Aligned:
    aligned = align(survey, space, survey.thresholds)
    if below(aligned.present.mean(), MIN_SHARE_OF_MODEL):
        raise InputError(
            f"{fileset.name} has {aligned.present.mean():.1%} of the model's SNPs, and {MIN_SHARE_OF_MODEL:.0%} are "
            f"needed. {_account(aligned.counts)}. Give calls at the model's SNPs, imputed if need be and including "
            f"homozygous reference calls, with rs IDs or in the model's genome build ({space.build or 'not known'}). "
            "Expand a gVCF's reference blocks with `bcftools convert --gvcf2vcf`."
        )
    return aligned


def sparsely_called(labels: Sequence[str], calls: Calls) -> dict[str, str]:
    shares = 1 - calls.missing_by_person() / len(calls.bits)
    return {
        label: f"calls at {share:.1%} of the model's SNPs, below {MIN_SHARE_OF_MODEL:.0%}"
        for label, share in zip(labels, shares, strict=True)
        if below(share, MIN_SHARE_OF_MODEL)
    }


def _account(counts: dict[str, int]) -> str:
    return "; ".join(f"{phrase}: {count:,}" for phrase, count in counts.items())
