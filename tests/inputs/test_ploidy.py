"""On a sex chromosome, each individual counts for the copies that its sex gives it."""

from pathlib import Path

import numpy as np
import pytest

from baypass_core.config.reading import parse_config
from baypass_core.errors import InputError
from baypass_core.inputs.checking import checked_study
from baypass_core.inputs.importing import Share, finalise, import_part
from baypass_core.stores.store import Store

SAMPLES, SITES = 12, 20
CONTIGS = np.repeat(["chr1", "chrX", "scaffold7", "chrZ"], SITES)
SEXES = ["M", "f", "male", "Female", "NA", "M"] * 2
DOSES = np.random.default_rng(1).choice(3, (len(CONTIGS), SAMPLES), p=[0.45, 0.1, 0.45])
GROUPS = {"X": {"contigs": "chrX", "exclude_regions": "par.bed"}, "Y": "scaffold7", "birds": "chrZ"}
PL = ["0,30,60", "30,0,30", "60,30,0"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [f"s{i}" for i in range(SAMPLES)]
    lines = ["##fileformat=VCFv4.2", "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT " + " ".join(names)]
    for at, (contig, doses) in enumerate(zip(CONTIGS, DOSES, strict=True), 1):
        calls = (f"{['0/0', '0/1', '1/1'][dose]}:{PL[dose]}" for dose in doses)
        lines.append(f"{contig} {at} . A C . . . GT:PL " + " ".join(calls))
    Path("calls.vcf").write_text("\n".join(lines).replace(" ", "\t") + "\n")
    np.savetxt("calls.lfmm", DOSES.T, fmt="%d")
    Path("positions.tsv").write_text("".join(f"{contig}\t{at}\n" for at, contig in enumerate(CONTIGS, 1)))
    Path("par.bed").write_text(f"chrX\t0\t{SITES + 5}\n")
    write_samples(SEXES)


def write_samples(sexes):
    rows = (f"s{i}\t{'ab'[i // 6]}\t{sex}\n" for i, sex in enumerate(sexes))
    Path("samples.tsv").write_text("sample\tpopulation\tSex\n" + "".join(rows))


def imported(**settings):
    usual = {"genotypes": "calls.vcf", "samples": "samples.tsv", "contig_groups": GROUPS}
    config = parse_config(usual | settings)
    study = checked_study(config)
    import_part(config, study, Share(0), Path("part.zarr"))
    finalise(config, study, [Path("part.zarr")], Path("counts.zarr"))
    return Store("counts.zarr"), study


def copies(site, sample):
    male, female, unknown = {"chr1": "222", "chrX": "122", "scaffold7": "101", "chrZ": "212"}[CONTIGS[site]]
    return 2 if site < SITES + 5 else int({"m": male, "f": female, "n": unknown}[SEXES[sample][0].lower()])


@pytest.mark.parametrize("settings", [{}, {"genotypes": "calls.lfmm", "positions": "positions.tsv"}])
def test_calls_are_counted_one_by_one(settings):
    expected = np.zeros((len(CONTIGS), 2, 2), int)
    for (site, sample), dose in np.ndenumerate(DOSES):
        if copies(site, sample) == 2:
            expected[site, sample // 6] += [2 - dose, dose]
        elif copies(site, sample) == 1 and dose != 1:
            expected[site, sample // 6, dose // 2] += 1
    counts, study = imported(**settings)
    varies = expected.sum(axis=1).all(axis=1)
    np.testing.assert_array_equal(counts["row"][:] - 1, np.flatnonzero(varies))
    np.testing.assert_array_equal(counts["call_AD"][:], expected[varies])
    assert "Of Y, males have one copy and females have no copy, by the column sex." in study.assumptions


def test_likelihoods_are_those_of_the_copies():
    counts = imported(likelihoods=True)[0]
    sites, logs = counts["row"][:] - 1, counts["call_likelihood"][:]
    assert set(CONTIGS[sites]) == set(CONTIGS)
    for site, found in zip(sites, logs[:, 0], strict=True):
        # The coefficient of t^y is the likelihood of y second alleles, times the ways to choose them.
        product, ways = np.ones(1), np.ones(1)
        for sample in range(6):
            each = 10 ** (-np.array(PL[DOSES[site, sample]].split(","), float) / 10)
            if copies(site, sample) == 2:
                product, ways = np.convolve(product, each * [1, 2, 1]), np.convolve(ways, [1, 2, 1])
            elif copies(site, sample) == 1 and each[0] != each[2]:
                product, ways = np.convolve(product, each[::2]), np.convolve(ways, [1, 1])
        expected, found = (product / ways)[::-1], np.exp(found[~np.isnan(found)])
        np.testing.assert_allclose(found / found.max(), expected / expected.max(), atol=1e-4)


@pytest.mark.parametrize(
    ("sexes", "message"),
    [(["M", "queen"] * 6, "samples.tsv, line 3: sex is 'queen'"), ([0, 1] * 6, "either could be male")],
)
def test_an_unclear_sex_is_refused_only_if_it_is_used(sexes, message):
    write_samples(sexes)
    with pytest.raises(InputError, match=message):
        imported()
    assert imported(contig_groups={"inversion": "chr1"})[0]["call_AD"][:].sum(axis=2).min() == 12
