"""Which genome build a file's positions belong to."""

import pandas as pd

from smsma_viz.core.errors import InputError, listing, unknown
from smsma_viz.modalities.genotypes.formats.variants import Variants

BUILDS = ("NCBI36", "GRCh37", "GRCh38")
SPELLINGS = {
    spelling: build
    for build, ucsc in zip(BUILDS, ("hg18", "hg19", "hg38"), strict=True)
    for spelling in (build.lower(), ucsc, build[-2:], f"b{build[-2:]}", f"build{build[-2:]}")
}

# Much-studied SNPs that most arrays carry: the chromosome, then the position in each of BUILDS.
LANDMARKS = {
    "rs3094315": (1, 742_429, 752_566, 817_186),
    "rs4970383": (1, 828_418, 838_555, 903_175),
    "rs3748592": (1, 870_101, 880_238, 944_858),
    "rs1801133": (1, 11_778_965, 11_856_378, 11_796_321),  # MTHFR
    "rs744373": (2, 127_611_085, 127_894_615, 127_137_039),  # BIN1
    "rs11136000": (8, 27_520_436, 27_464_519, 27_607_002),  # CLU
    "rs7903146": (10, 114_748_339, 114_758_349, 112_998_590),  # TCF7L2
    "rs6265": (11, 27_636_492, 27_679_916, 27_658_369),  # BDNF
    "rs3851179": (11, 85_546_288, 85_868_640, 86_157_598),  # PICALM
    "rs1800497": (11, 112_776_038, 113_270_828, 113_400_106),  # ANKK1
    "rs12913832": (15, 26_039_213, 28_365_618, 28_120_472),  # HERC2
    "rs9939609": (16, 52_378_028, 53_820_527, 53_786_615),  # FTO
    "rs1042522": (17, 7_520_197, 7_579_472, 7_676_154),  # TP53
    "rs6859": (19, 50_073_874, 45_382_034, 44_878_777),  # NECTIN2
    "rs2075650": (19, 50_087_459, 45_395_619, 44_892_362),  # TOMM40
    "rs429358": (19, 50_103_781, 45_411_941, 44_908_684),  # APOE
    "rs7412": (19, 50_103_919, 45_412_079, 44_908_822),  # APOE
    "rs4680": (22, 18_331_271, 19_951_271, 19_963_748),  # COMT
    "rs738409": (22, 42_656_060, 44_324_727, 43_928_847),  # PNPLA3
}


def build_name(spelling: object) -> str:
    try:
        return SPELLINGS[str(spelling).lower().replace(" ", "")]
    except KeyError:
        raise InputError(unknown("genome build", spelling, BUILDS)) from None


def landmark_builds(variants: Variants) -> dict[str, str]:
    """The landmarks that stand exactly where some build has them, each with that build."""
    found = variants[pd.Index(variants.position).isin([at for _, *places in LANDMARKS.values() for at in places])]
    return {
        snp: BUILDS[LANDMARKS[snp].index(position) - 1]
        for snp, chromosome, position in zip(found.snp, found.chromosome, found.position, strict=True)
        if snp in LANDMARKS and chromosome == LANDMARKS[snp][0] and position in LANDMARKS[snp][1:]
    }


def settle_build(stated: str | None, landmarks: dict[str, str], file: str) -> str | None:
    """The build that is stated or that the landmarks show; None where neither tells."""
    shown = set(landmarks.values())
    evidence = listing((f"{snp} is at its {build} position" for snp, build in landmarks.items()), len(LANDMARKS))
    if len(shown) > 1:
        raise InputError(f"{file} mixes genome builds: {evidence}. Lift all SNPs over to one build.")
    if stated and shown - {stated}:
        raise InputError(f'build is {stated}, but in {file} {evidence}. Set build = "{shown.pop()}", or leave it out.')
    return stated or next(iter(shown), None)
