"""Which genome build a file's positions belong to."""

import re
from collections.abc import Iterable

import numpy as np

from smsma_viz.core.errors import InputError, listing, unknown
from smsma_viz.modalities.genotypes.formats.variants import LAST_CHROMOSOME, Variants, chromosome_code, locus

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
# Of chromosomes 1 to 22.
LENGTHS = {
    "NCBI36": (
        *(247_249_719, 242_951_149, 199_501_827, 191_273_063, 180_857_866, 170_899_992, 158_821_424, 146_274_826),
        *(140_273_252, 135_374_737, 134_452_384, 132_349_534, 114_142_980, 106_368_585, 100_338_915, 88_827_254),
        *(78_774_742, 76_117_153, 63_811_651, 62_435_964, 46_944_323, 49_691_432),
    ),
    "GRCh37": (
        *(249_250_621, 243_199_373, 198_022_430, 191_154_276, 180_915_260, 171_115_067, 159_138_663, 146_364_022),
        *(141_213_431, 135_534_747, 135_006_516, 133_851_895, 115_169_878, 107_349_540, 102_531_392, 90_354_753),
        *(81_195_210, 78_077_248, 59_128_983, 63_025_520, 48_129_895, 51_304_566),
    ),
    "GRCh38": (
        *(248_956_422, 242_193_529, 198_295_559, 190_214_555, 181_538_259, 170_805_979, 159_345_973, 145_138_636),
        *(138_394_717, 133_797_422, 135_086_622, 133_275_309, 114_364_328, 107_043_718, 101_991_189, 90_338_345),
        *(83_257_441, 80_373_285, 58_617_616, 64_444_167, 46_709_983, 50_818_468),
    ),
}
REFERENCE_NAMES = {
    "NCBI36": r"ncbi36|hg18|b36|assembly18",
    "GRCh37": r"grch37|hg19|b37|hs37|g1k_v37|assembly19",
    "GRCh38": r"grch38|hg38|b38|hs38|assembly38",
}
CONTIG = re.compile(r"##contig=<ID=(\w+),.*\blength=(\d{1,10})\b")
REFERENCE = re.compile(r"^##reference=(?:.*[/\\])?(.*)|^##contig=.*\bassembly=([^,>]*)")
NEAR = 10_000  # base pairs on each side of a landmark, in which the density of SNPs is measured
DECISIVE_ODDS = 1e6
SAMPLED_PEOPLE = 100


def landmark_locus(snp: str, build: str) -> int:
    chromosome, *positions = LANDMARKS[snp]
    return int(locus(np.array(chromosome), np.array(positions[BUILDS.index(build)])))


LOCI = {build: np.array([landmark_locus(snp, build) for snp in LANDMARKS]) for build in BUILDS}
ALL_LOCI = np.sort(np.concatenate(list(LOCI.values())))


def build_name(spelling: object) -> str:
    try:
        return SPELLINGS[str(spelling).lower().replace(" ", "")]
    except KeyError:
        raise InputError(unknown("genome build", spelling, BUILDS)) from None


class BuildEvidence:
    """What a file shows of its build. Well-known SNPs outrank the header, which a liftover can leave as it was."""

    def __init__(self, header: Iterable[str]) -> None:
        self._declared = _declared_build(header)
        self._named: set[tuple[str, int]] = set()
        self._common: set[int] = set()
        self._last = np.zeros(LAST_CHROMOSOME + 1, np.int32)

    def note(self, variants: Variants, copies: np.ndarray) -> None:
        loci = variants.locus
        for snp in LANDMARKS.keys() & variants.snp.tolist():
            self._named.update((snp, at) for at in loci[(variants.snp == snp) & variants.placed].tolist())
        near = ALL_LOCI.searchsorted(loci + NEAR) > ALL_LOCI.searchsorted(loci - NEAR)
        calls = copies[near, :SAMPLED_PEOPLE]
        varies = (calls > 0).any(axis=1) & ((calls == 0) | (calls == 1)).any(axis=1)
        self._common.update(loci[near][varies].tolist())
        np.maximum.at(self._last, variants.chromosome, variants.position)

    def settle(self, stated: str | None, file: str) -> tuple[str | None, str | None]:
        """The build, or None where nothing tells; and how it is known, if it was not stated."""
        landmarks = self._by_id() or self._by_position()
        shown = set(landmarks.values())
        evidence = listing((f"{snp} is at its {build} position" for snp, build in landmarks.items()), len(LANDMARKS))
        if len(shown) > 1:
            raise InputError(f"{file} mixes genome builds: {evidence}. Lift all SNPs over to one build.")
        if stated and shown - {stated}:
            raise InputError(
                f'build is {stated}, but in {file} {evidence}. Set build = "{shown.pop()}", or leave it out.'
            )
        if stated:
            return stated, None
        if shown:
            return shown.pop(), "well-known SNPs"
        # A well-known SNP that has come this far stands where no build has it.
        if self._declared and not self._named and self._could_be(self._declared):
            return self._declared, "the file's header"
        return None, None

    def _by_id(self) -> dict[str, str]:
        return {snp: build for snp, at in sorted(self._named) for build in BUILDS if at == landmark_locus(snp, build)}

    def _by_position(self) -> dict[str, str]:
        """Any SNP can stand at a landmark's place by chance, the likelier the denser the SNPs around it."""
        odds = {build: self._odds(build) for build in BUILDS}
        *_, second, best = sorted(BUILDS, key=odds.__getitem__)
        if odds[best] < DECISIVE_ODDS * odds[second]:
            return {}
        return {snp: best for snp in LANDMARKS if landmark_locus(snp, best) in self._common}

    def _odds(self, build: str) -> float:
        common = np.array(sorted(self._common), np.int64)
        hits = np.intersect1d(LOCI[build], common)
        return float(np.prod(2 * NEAR / (common.searchsorted(hits + NEAR) - common.searchsorted(hits - NEAR))))

    def _could_be(self, build: str) -> bool:
        within = (self._last[1 : len(LENGTHS[build]) + 1] <= LENGTHS[build]).all()
        return bool(within) and self._odds(build) >= max(map(self._odds, BUILDS))


def _declared_build(header: Iterable[str]) -> str | None:
    """The one build that the header's chromosome lengths and names of a reference point to."""
    found = set()
    for line in set(header):
        if contig := CONTIG.match(line):
            size = (chromosome_code(contig[1]), int(contig[2]))
            found |= {build for build in BUILDS if size in enumerate(LENGTHS[build], 1)}
        if reference := REFERENCE.match(line):
            name = (reference[1] or reference[2] or "").lower()
            found |= {build for build in BUILDS if re.search(rf"(?<![a-z\d])({REFERENCE_NAMES[build]})(?!\d)", name)}
    return found.pop() if len(found) == 1 else None
