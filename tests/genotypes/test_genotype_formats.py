"""Every format, and every ordinary way of writing it, gives the same features."""

import gzip
import shlex
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smsma_viz.core.errors import InputError
from smsma_viz.core.progress import silent
from smsma_viz.modalities.genotypes.formats import vcf
from smsma_viz.modalities.genotypes.formats.fileset import Fileset
from smsma_viz.modalities.genotypes.genotypes import Genotypes
from tests.genotype_files import assert_same, project, reduce, run, simulate, write_bed, write_vcf

PANEL = simulate()
VCF_FORMS = {
    "calls": ("GT", ("0/0", "0/1", "1/1", "./.")),
    "phased, with half calls": ("GT:DP", ("0|0:7", "1|0:12", "1|1", "./1:3")),
    "dosages": ("DS", ("1e-05", "1.31", "1.862", ".")),
    "dosages where calls are unsure": ("GT:DS", ("0/0:0.1", "./.:0.7", "1/1", "./.:.")),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return reduce(write_bed(PANEL, tmp_path_factory.mktemp("clean") / "clean"))


def converted(text, form):
    prefix = text.with_name("converted")
    if form == "bcf":
        pytest.importorskip("cyvcf2")
        run("bcftools", "view", "-Ob", "-o", f"{prefix}.bcf", text)
    elif form.startswith("pgen"):
        pytest.importorskip("pgenlib")
        dosage = ["dosage=DS"] if b"DS\t" in text.read_bytes() else []
        compressed = ["vzs"] if form == "pgen.zst" else []
        run("plink2", "--vcf", text, *dosage, "--vcf-half-call", "missing", "--make-pgen", *compressed, "--out", prefix)
    elif form == "vcf.gz":
        prefix.with_suffix(".vcf.gz").write_bytes(gzip.compress(text.read_bytes()))
    return text if form == "vcf" else prefix.with_suffix("." + form.removesuffix(".zst"))


def read_calls(path):
    fileset = Fileset([path])
    return np.concatenate([calls for _, calls in fileset.chunks(fileset.people()[0], silent, "")]).clip(-1)


FORMS = ["vcf", "vcf.gz", "bcf", "pgen", "pgen.zst"]


@pytest.mark.parametrize("fields", VCF_FORMS)
@pytest.mark.parametrize("form", FORMS)
def test_formats_give_the_same_features(tmp_path, clean, form, fields):
    assert clean.space.n_features < len(clean.space.position) < len(PANEL.snps)
    assert_same(reduce(converted(write_vcf(PANEL, tmp_path / "a.vcf", *VCF_FORMS[fields]), form)), clean)


@pytest.mark.parametrize("form", FORMS)
def test_some_people_in_another_order_and_small_chunks(tmp_path, monkeypatch, form):
    chosen = np.random.default_rng(0).permutation(60)[:41]
    expected = reduce(write_bed(PANEL.columns(chosen), tmp_path / "chosen"))
    monkeypatch.setattr(vcf, "CHUNK_BYTES", 5000)
    monkeypatch.setattr("smsma_viz.modalities.genotypes.formats.reader.MOST_CHUNK_ROWS", 37)
    for path in (converted(write_vcf(PANEL, tmp_path / "a.vcf"), form), write_bed(PANEL, tmp_path / "all")):
        assert_same(Genotypes(path).reduce(expected.labels, silent), expected)


@pytest.mark.parametrize("form", FORMS)
def test_multiallelic_sites_are_skipped_and_counted(tmp_path, form):
    several = np.arange(300) % 50 == 7
    panel = PANEL.with_snps(alt=PANEL.snps.alt.mask(several, PANEL.snps.alt + ",TTG"))
    text = write_vcf(panel, tmp_path / "a.vcf")
    lines = text.read_text().splitlines(keepends=True)
    text.write_text("".join(line.replace("1/1", "1/2") if ",TTG" in line else line for line in lines))
    ours = reduce(converted(text, form))
    assert ours.counts["Multiallelic sites"] == 6
    assert_same(ours, reduce(write_bed(PANEL.rows(~several), tmp_path / "rest")))


def test_one_fileset_per_chromosome(tmp_path, clean):
    paths = []
    for seed, name in enumerate(["1", "2", "10"]):
        part = PANEL.rows((PANEL.snps.chromosome == name).to_numpy())
        part = part.columns(np.random.default_rng(seed).permutation(60)) if seed else part
        paths.append(write_bed(part, tmp_path / f"étude 1.chr{name}"))
    assert_same(reduce(tmp_path / "étude 1.chr{chromosome}.bed"), clean)
    assert_same(reduce([paths[0].with_suffix(".bim"), paths[2].with_suffix(""), paths[1]]), clean)
    write_bed(part.columns(range(59)), tmp_path / "étude 1.chr10")
    with pytest.raises(InputError, match=r"60 people.*chr10.bed \(59 people"):
        reduce(paths)


def test_chromosome_names_order_and_unplaced_snps(tmp_path, clean):
    extra = simulate(n_snps=9, seed=1, missing=0.3)
    names = ["X", "chrY", "XY", "MT", "23", "26", "0", "chrUn_gl000220", "1"]
    extra = extra.with_snps(chromosome=names, position=[5] * 8 + [0])
    panel = PANEL.with_snps(chromosome="chr" + PANEL.snps.chromosome, alt=PANEL.snps.alt.str.lower())
    mixed = reduce(write_bed(joined(panel, extra).rows(np.random.default_rng(0).permutation(309)), tmp_path / "a"))
    assert_same(mixed, clean)
    assert (mixed.counts["SNPs on X, Y or MT"], mixed.counts["SNPs with no chromosome or position"]) == (6, 3)


@pytest.mark.parametrize("form", ["vcf", "bcf", "pgen"])
def test_haploid_calls_on_request(tmp_path, form):
    panel = simulate(missing=0).with_snps(chromosome="X")
    panel = replace(panel, calls=panel.calls // 2 * 2)
    path = converted(write_vcf(panel, tmp_path / "a.vcf", "GT", ("0", "", "1", ".")), form)
    np.testing.assert_array_equal(read_calls(path), panel.calls)
    assert set(reduce(path, autosomes_only=False).space.chromosome) == {23}
    with pytest.raises(InputError, match="SNPs on X, Y or MT: 300"):
        reduce(path)


@pytest.mark.parametrize("form", ["vcf", "bcf"])
@pytest.mark.parametrize(
    "spellings",
    [("0.98,0.02,0", "0.1,0.8,0.1", "0,1e-3,0.999", "0.333,0.333,0.333"), ("0,30,300", "25,0,40", "90,20,0", ".")],
)
def test_probabilities_alone(tmp_path, clean, form, spellings):
    assert_same(reduce(converted(write_vcf(PANEL, tmp_path / "a.vcf", "GP", spellings), form)), clean)


@pytest.mark.parametrize("form", ["vcf", "bcf"])
@pytest.mark.parametrize("dropped", ["FORMAT/GT", "FORMAT/DS"])
def test_haploid_dosages_as_plink_writes_them(tmp_path, form, dropped):
    panel, male = simulate(missing=0), np.arange(60) % 2 == 0
    panel = panel.with_snps(chromosome="X", position=panel.snps.position + 5_000_000)
    panel.calls[:, male] = panel.calls[:, male] // 2 * 2
    fam = write_bed(panel, tmp_path / "a").with_suffix(".fam")
    fam.write_text(
        "".join(f"0 {name} 0 0 {2 - is_male} -9\n" for name, is_male in zip(panel.people, male, strict=True))
    )
    run("plink2", "--bfile", tmp_path / "a", "--export", "vcf", "vcf-dosage=DS-force", "--out", tmp_path / "b")
    run("bcftools", "annotate", "-x", dropped, "-o", tmp_path / "c.vcf", tmp_path / "b.vcf")
    np.testing.assert_array_equal(read_calls(converted(tmp_path / "c.vcf", form)), panel.calls)


@pytest.mark.parametrize("form", ["vcf", "bcf"])
@pytest.mark.parametrize(
    ("keys", "spellings", "expected"),
    [
        ("GT:DS", ("0:0", "./.:0.9", ".:0.9", "."), [0, 1, 2]),
        ("GP", ("1,0", "0,1,0", "0.1,0.9", "."), [0, 1, 2]),
        ("DS", ("0", "1", "2", "."), [0, -1, 2]),  # one site cannot show whose 1 is all they have
    ],
)
def test_ploidy_at_a_single_site(tmp_path, form, keys, spellings, expected):
    site = PANEL.rows([0]).columns(range(3)).with_snps(chromosome="X", position=5_000_000)
    path = write_vcf(replace(site, calls=np.array([[0, 1, 2]])), tmp_path / "a.vcf", keys, spellings)
    assert read_calls(converted(path, form)).tolist() == [expected]


@pytest.mark.parametrize("form", FORMS)
def test_failed_and_poorly_imputed_sites_are_left_out(tmp_path, clean, form):
    kinds = [("LowQual", "R2=0.99"), ("PASS", "ER2=0.9;R2=0.29"), (".", "DR2=0"), ("PASS", "INFO=1e-02")]
    kinds += [("GENOTYPED", "ER2=0.1;R2=0.3"), (".", "."), ("PASS", "R2=."), ("PASS", "INFO=1")] * 2
    filters, info = zip(*kinds * 25, strict=True)
    header = [f'##FILTER=<ID={name},Description="">' for name in ("LowQual", "GENOTYPED")]
    header += [f'##INFO=<ID={key},Number=1,Type=Float,Description="">' for key in ("R2", "ER2", "DR2", "INFO")]
    path = converted(write_vcf(PANEL.with_snps(filter=filters, info=info), tmp_path / "a.vcf", header=header), form)
    ours = reduce(path)
    assert (ours.counts["SNPs that failed the file's FILTER"], ours.counts["SNPs with imputation R2 < 0.3"]) == (25, 75)
    assert_same(ours, reduce(write_bed(PANEL.rows(np.arange(300) % 12 >= 4), tmp_path / "rest")))
    assert_same(reduce(path, min_imputation_r2=0, passed_filter_only=False), clean)


@pytest.mark.parametrize("form", ["vcf", "bcf", "pgen"])
@pytest.mark.parametrize("stand_in", ["<NON_REF>", "<*>"])
def test_a_gvcf(tmp_path, clean, form, stand_in):
    cohort = PANEL.with_snps(alt=PANEL.snps.alt + f",{stand_in}")
    assert_same(reduce(converted(write_vcf(cohort, tmp_path / "a.vcf"), form)), clean)
    person = cohort.columns([7])
    person = person.with_snps(alt=person.snps.alt.where(person.calls[:, 0] > 0, stand_in), snp=".")
    ours = project(converted(write_vcf(person, tmp_path / "b.vcf"), form), clean.space)
    np.testing.assert_array_equal(ours.values, clean.values[:, [7]])


def joined(first, second):
    return replace(first, snps=pd.concat([first.snps, second.snps]), calls=np.vstack([first.calls, second.calls]))


def test_variants_are_keyed_by_place_and_alleles(tmp_path, clean):
    assert_same(reduce(write_bed(PANEL.with_snps(snp=[".", "rs1", "NA"] * 100), tmp_path / "a")), clean)
    row = np.flatnonzero(PANEL.snps.snp == clean.space.snp[0])
    again = PANEL.rows(row).recoded(np.array([True]))
    again.calls[0, np.argmax(again.calls[0] >= 0)] = -1
    twice = reduce(write_bed(joined(again, PANEL), tmp_path / "b"))
    assert_same(twice, clean)
    assert twice.counts["SNPs listed twice"] == 1
    third = again.with_snps(alt="TTG")  # a multiallelic site, split
    split = [reduce(write_bed(joined(*parts), tmp_path / "c")) for parts in ((third, PANEL), (PANEL, third))]
    assert_same(*split)
    assert len(split[0].space.snp) == len(clean.space.snp) + 1


@pytest.mark.parametrize(("gap", "ending"), [(" ", "\n"), ("\t", "\r\n"), ("  \t ", " \n\n")])
def test_spaces_or_tabs(tmp_path, clean, gap, ending):
    bed = write_bed(PANEL, tmp_path / "a")
    for path in (bed.with_suffix(".bim"), bed.with_suffix(".fam")):
        lines = [gap.join(line.split()) + ending for line in path.read_text().splitlines()]
        path.write_bytes("".join(lines).encode("utf-8-sig"))
    assert_same(reduce(bed), clean)


def test_vcf_saved_on_windows(tmp_path, clean, monkeypatch):
    monkeypatch.setitem(sys.modules, "cyvcf2", None)
    path = write_vcf(PANEL, tmp_path / "a.vcf")
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig") + b"\r\n")
    assert_same(reduce(path), clean)
    with pytest.raises(InputError, match="needs cyvcf2.*plink2 --bcf"):
        reduce(path.rename(tmp_path / "a.bcf"))


@pytest.mark.parametrize(
    ("n_people", "n_listed", "message"),
    [
        (60, 59, "60 people, but a.fam lists 59"),
        (59, 60, "59 people, but a.fam lists 60"),
        (61, 60, "the 60 people of a.fam.*holds 61 to 64 people"),
    ],
)
def test_a_fam_line_lost_or_added(tmp_path, n_people, n_listed, message):
    bed = write_bed(simulate(n_people, 1200), tmp_path / "a")
    bed.with_suffix(".fam").write_text("".join(f"0 p{person} 0 0 0 -9\n" for person in range(n_listed)))
    with pytest.raises(InputError, match=message):
        reduce(bed)


def test_a_bim_line_lost(tmp_path):
    bim = write_bed(PANEL, tmp_path / "a").with_suffix(".bim")
    bim.write_text(bim.read_text().split("\n", 1)[1])
    with pytest.raises(InputError, match="299 variants of a.bim.*holds 300 variants"):
        reduce(bim)


@pytest.mark.parametrize("suffix", [".psam", ".pvar"])
def test_a_pgen_companion_cut_short(tmp_path, suffix):
    pgen = converted(write_vcf(PANEL, tmp_path / "a.vcf"), "pgen")
    pgen.with_suffix(suffix).write_text("\n".join(pgen.with_suffix(suffix).read_text().splitlines()[:-1]))
    with pytest.raises(InputError, match="300 variants and 60 people, but.*(299|59)"):
        reduce(pgen)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("share", [0, 0.7])
def test_a_truncated_file(tmp_path, form, share):
    path = converted(write_vcf(simulate(n_snps=3000), tmp_path / "a.vcf"), form)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=path.name):
        reduce(path)


def test_a_person_listed_twice(tmp_path):
    panel = replace(PANEL, people=["007", *PANEL.people[1:]])
    for path in (write_bed(panel, tmp_path / "a"), write_vcf(panel, tmp_path / "a.vcf")):
        with pytest.raises(InputError, match=r"60 entries for 59 people.*007 \(2 times\)"):
            Genotypes(path).labels()


def test_spellings_of_ids(tmp_path):
    bed = write_bed(PANEL.columns(range(4)), tmp_path / "a")
    bed.with_suffix(".fam").write_text("".join(f"{row + 1} 002_S_061{row} 0 0 0 -9\n" for row in range(4)))
    assert Genotypes(bed).labels()[0] == "002_S_0610"
    assert [names[0] for names in Genotypes(bed).aliases()] == ["1_002_S_0610"]  # a row number is no ID
    bed.with_suffix(".fam").write_text("".join(f"{family} {n} 0 0 0 -9\n" for family in "ab" for n in "12"))
    assert Genotypes(bed).labels() == ["a_1", "a_2", "b_1", "b_2"]
    path = write_vcf(replace(PANEL.columns([0, 1]), people=["1_S_2_1_S_2", "1_S_3_1_S_3"]), tmp_path / "a.vcf")
    assert Genotypes(path).aliases() == [["1_S_2", "1_S_3"]]


@pytest.mark.parametrize(("suffix", "first"), [(".bim", 0), (".fam", 0), (".vcf", 9)])
def test_every_faulty_line_is_named(tmp_path, suffix, first):
    bed, text = write_bed(PANEL, tmp_path / "a"), write_vcf(PANEL, tmp_path / "a.vcf")
    lines = bed.with_suffix(suffix).read_text().splitlines()
    lines[first + 4] = "\t".join(lines[first + 4].split()[:-2])
    lines[first + 8] += "\t0"
    bed.with_suffix(suffix).write_text("\n".join(lines))
    with pytest.raises(InputError, match=f"a{suffix}, lines {first + 5}, {first + 9}: expected"):
        reduce(text if suffix == ".vcf" else bed)


def test_iids_that_repeat_across_families(tmp_path):
    bed = write_bed(PANEL.columns(range(6)), tmp_path / "a")
    bed.with_suffix(".fam").write_text(
        "".join(f"{name} 0 0 0 -9\n" for name in ["a 1", "a 2", "a 3", "a 4", "b 1", "b 2"])
    )
    assert (Genotypes(bed).labels(), Genotypes(bed).aliases()) == (["a_1", "a_2", "a_3", "a_4", "b_1", "b_2"], [])
    bed.with_suffix(".fam").write_text(
        "".join(f"{name} 0 0 0 -9\n" for name in ["a p", "a q", "a r", "a s", "b t", "b p"])
    )
    assert Genotypes(bed).aliases() == [["a_p", "q", "r", "s", "t", "b_p"]]


@pytest.mark.parametrize(
    ("export", "suffix"), [("ped", ".map"), ("tped", ".tped"), ("bgen-1.2", ".bgen"), ("oxford", ".gen")]
)
def test_the_command_named_for_another_format_converts_it(tmp_path, monkeypatch, clean, export, suffix):
    monkeypatch.chdir(tmp_path)
    run("plink2", "--bfile", write_bed(PANEL, tmp_path / "a").stem, "--export", export, "--out", "my cohort")
    with pytest.raises(InputError, match="not read") as refusal:
        reduce(tmp_path / f"my cohort{suffix}")
    run(*shlex.split(str(refusal.value).split("`")[1]))
    assert_same(reduce(tmp_path / "my cohort.bed"), clean)


def test_absent_and_unknown_files(tmp_path):
    bed = write_bed(PANEL, tmp_path / "a")
    with pytest.raises(InputError, match="plink2 --pedmap a --make-bed"):
        reduce(bed.with_suffix(".fam").rename(tmp_path / "a.ped"))
    with pytest.raises(InputError, match="Missing from the fileset.*a.fam"):
        reduce(bed)
    with pytest.raises(InputError, match="No genotypes at.*b{chromosome}"):
        reduce(tmp_path / "b{chromosome}.bed")


NOISE = st.binary(max_size=4) | st.sampled_from([b"\t", b"\n", b"\r", b" ", b'"', b"#", b"\0", b"nan", b"-", b"9" * 30])


@pytest.mark.parametrize("suffix", [".bim", ".fam", ".blocks.det", ".vcf"])
@given(edits=st.lists(st.tuples(st.integers(0, 10**4), st.integers(0, 8), NOISE), min_size=1, max_size=3))
def test_damaged_text_is_read_or_refused(tmp_path_factory, suffix, edits):
    panel = PANEL.rows(slice(12)).columns(range(12))
    bed = write_bed(panel, tmp_path_factory.getbasetemp() / "fuzz")
    text, blocks = write_vcf(panel, bed.with_suffix(".vcf"), *VCF_FORMS["dosages where calls are unsure"]), "snp"
    if suffix == ".blocks.det":
        blocks, at, names = bed.with_suffix(suffix), panel.snps.position, panel.snps.snp
        rows = [f"1 {at[i]} {at[i + 2]} 1 3 {'|'.join(names[i : i + 3])}\n" for i in (0, 4, 8)]
        blocks.write_text("".join(["CHR BP1 BP2 KB NSNPS SNPS\n", *rows]))
    data = bytearray(bed.with_suffix(suffix).read_bytes())
    for start, length, noise in edits:
        data[start % len(data) : start % len(data) + length] = noise
    bed.with_suffix(suffix).write_bytes(data)
    try:
        block = reduce(text if suffix == ".vcf" else bed, ld_blocks=blocks)
    except InputError as error:
        assert "fuzz" in str(error)
    else:
        assert 0 <= block.values[:].min() <= block.values[:].max() <= 2
        assert list(type(block.space).from_record(block.space.to_record()).snp) == list(block.space.snp)


def test_files_that_other_programs_wrote(public_data):
    pytest.importorskip("cyvcf2")
    folder = public_data / "format_tests"
    expected = np.nan_to_num(np.load(folder / "bed_reader/some_missing.val.npy"), nan=-1)
    np.testing.assert_array_equal(read_calls(folder / "bed_reader/some_missing.bed"), expected.T)
    assert read_calls(folder / "bed_reader/plink_sim_10s_100v_10pmiss.bed").shape == (100, 10)
    assert read_calls(folder / "bed_reader/small.bed").shape == (4, 3)
    assert read_calls(folder / "bed_reader/smallmode0.bed").shape == (3, 4)
    np.testing.assert_array_equal(*(read_calls(folder / f"htslib/vcf_file.{form}") for form in ("vcf", "bcf")))
    # The two files list different sites, so they are compared by position.
    pgen, text = (
        reduce(folder / "plink2" / name, ld_blocks="snp", min_maf=0, min_hwe_p=0)
        for name in ("chr21_phase3_start", "1kg_phase3_chr21_start.vcf.gz")
    )
    shared, in_pgen, in_text = np.intersect1d(pgen.space.position, text.space.position, return_indices=True)
    assert len(shared) > 400
    np.testing.assert_array_equal(pgen.values[in_pgen], text.values[in_text])
    for name in ("index.vcf", "formatmissing.vcf"):
        with pytest.raises(InputError, match="no variant with a GT, DS or GP field"):
            reduce(folder / "htslib" / name)
