"""The filters against a site-by-site statement of their rules, and the choice of first-pass SNPs."""

from collections import Counter

import numpy as np
import pytest
from scipy.stats import poisson

from baypass_core.config.inputs import FitSnps, InputSettings
from baypass_core.errors import InputError
from baypass_core.first_pass.fit_snps import choose_fit_snps
from baypass_core.inputs.filters.rules import AlleleRules, is_error, keeps_alleles
from baypass_core.inputs.importing import Share, finalise, import_part
from baypass_core.inputs.study import read_study
from baypass_core.stores.store import Store, StoreError
from tests.inputs.files import counts_text, lines


def judged(site, min_count=1, min_maf=0, min_depth=0, max_depth=np.inf, max_missing=1):
    """The reason for dropping one site, or its counts."""

    def by_alleles(site, min_maf):
        minor, total = site.sum(axis=0).min(), site.sum()
        failures = {"no_data": total == 0, "monomorphic": minor == 0, "low_count": minor < min_count}
        failures["low_maf"] = total > 0 and minor / total < min_maf
        return next((reason for reason, failed in failures.items() if failed), None)

    depth = site.sum(axis=1)
    missing = depth < np.maximum(min_depth, 1)
    if reason := by_alleles(site, 0):
        return reason
    if any(depth > max_depth):
        return "high_depth"
    if missing.sum() / len(site) > max_missing:
        return "too_many_missing"
    site = site * ~missing[:, None]
    return by_alleles(site, min_maf) or site.tolist()


@pytest.fixture
def counts():
    rng = np.random.default_rng(5)
    depth = rng.poisson([4, 8, 12, 20, 30], (400, 5)) * (rng.random((400, 5)) < 0.9)
    first = rng.binomial(depth, rng.beta(0.4, 0.4, (400, 1)))
    return np.stack([first, depth - first], axis=-1)


@pytest.mark.parametrize(
    ("filters", "resolved"),
    [
        ({}, {}),
        ({"min_maf": 0.1, "min_count": 4}, {}),
        ({"min_depth": 3}, {"max_missing": 0}),
        ({"min_depth": 7, "max_depth": 33, "max_missing": 0.4, "min_count": 2, "min_maf": 0.05}, {}),
        ({"max_missing": 0.2}, {}),
        ({"min_depth": {"quantile": 0.13}, "max_depth": {"quantile": 0.9}, "max_missing": 0.2}, {}),
    ],
)
def test_filters_follow_their_rules(folder, counts, filters, resolved):
    rules = filters | resolved
    depths = counts[counts.sum(axis=1).min(axis=1) > 0].sum(axis=2).T
    for key, limit in filters.items():
        if isinstance(limit, dict):
            rules[key] = np.array(
                [np.quantile(d[d > 0], limit["quantile"], method="inverted_cdf") for d in depths]
            )
    expected = [judged(site, **rules) for site in counts]

    files = [folder.write(f"{i}.txt", counts_text(half)) for i, half in enumerate(np.split(counts, 2))]
    result = folder.imported(files, folder.table("abcde"), filters=filters)
    kept = {row: site for row, site in enumerate(expected, 1) if isinstance(site, list)}
    assert dict(zip(result.row.tolist(), result.call_AD.tolist(), strict=True)) == kept
    assert result.dropped == Counter(site for site in expected if isinstance(site, str))
    assert result.records == len(counts)
    if not {"min_depth", "max_missing"} & set(filters):
        mask = keeps_alleles(counts, result.pool_size, AlleleRules(**result.allele_rules))
        assert (np.flatnonzero(mask) + 1).tolist() == list(kept)


def test_errors_are_a_poisson_tail():
    reads, depth = (grid.ravel() for grid in np.meshgrid(np.arange(80), [5, 60, 300, 1300, 10_000]))
    assert (is_error(reads, depth, 0.01) == (poisson.sf(reads - 1, depth * 0.01 / 3) > 1e-4)).all()


@pytest.mark.parametrize("depth", [10, 50, 500])
def test_a_raw_sync_file_yields_its_snps_and_not_its_errors(folder, depth):
    rng = np.random.default_rng(depth)
    is_snp = np.arange(5000) % 50 == 0
    frequencies = np.where(is_snp[:, None], [0.7, 0.3, 0, 0], [1, 0, 0, 0])
    reads = rng.multinomial(depth, (0.995 * frequencies + 0.005 * (1 - frequencies) / 3)[:, None], (5000, 6))
    rows = (
        ("c", i, "A", *("{}:{}:{}:{}:0:0".format(*pool) for pool in site))
        for i, site in enumerate(reads.tolist())
    )
    result = folder.imported(folder.write("raw.sync", lines(rows)), folder.table("abcdef", 50))
    assert result.dropped["sequencing_error"] > 1000
    assert is_snp[result.row - 1].sum() == 100
    assert len(result.row) <= 101


@pytest.fixture
def placed(folder):
    """Ten SNPs at 10, 20 … 100 on each of two contigs; the first has a rare allele and the second a gap."""
    counts = np.full((20, 2, 2), 10)
    counts[0, :, 1], counts[1, 0] = 1, 0
    return {
        "genotypes": folder.write("counts.txt", counts_text(counts)),
        "populations": folder.table("ab"),
        "positions": folder.write("positions.txt", lines((c, p) for c in "12" for p in range(10, 101, 10))),
    }


BED = "track name=genes\n1\t50\t70\n1\t9\t20\n1\t55\t60\n2\t99\t100\n3\t0\t1000\n"


def test_contigs_and_regions(folder, placed):
    def rows(**filters):
        result = folder.imported(**placed, filters=filters)
        assert result.dropped == {"outside_regions": 20 - len(result.row)}
        return result.row.tolist()

    bed = folder.write("regions.bed", BED)
    assert rows(regions=bed) == [1, 2, 6, 7, 20]
    assert rows(exclude_regions=bed, contigs=[1]) == [3, 4, 5, 8, 9, 10]
    assert rows(exclude_contigs=1) == list(range(11, 21))


@pytest.mark.parametrize(
    ("bed", "contigs", "message"),
    [
        ("chr1\t0\t9\n", [], "regions.bed: no site lies on chr1; the contigs are 1, 2"),
        ("1\t0\t9\n", ["chrX"], "filters: no site lies on chrX"),
        ("1\tx\t9\n1\t0\t9\n", [], "line 1: the start 'x' is not a number"),
        ("1\t20\t20\n", [], "line 1: no interval holds a base"),
    ],
)
def test_places_that_match_nothing_are_refused(folder, placed, bed, contigs, message):
    filters = {"exclude_regions": folder.write("regions.bed", bed), "exclude_contigs": contigs}
    with pytest.raises(InputError, match=message):
        folder.imported(**placed, filters=filters)


def test_first_pass_snps(folder, placed):
    folder.imported(**placed)

    def chosen(**wanted):
        return choose_fit_snps(Store(folder.store), FitSnps(**wanted)).tolist()

    assert chosen() == list(range(20))
    assert chosen(count=4) == [2, 7, 12, 17]
    assert chosen(spacing=30) == [0, 3, 6, 9, 10, 13, 16, 19]
    assert chosen(spacing=30, min_maf=0.2, max_missing=0, contigs=1) == [2, 5, 8]
    assert chosen(regions=folder.write("regions.bed", BED), count=2) == [1, 6]
    with pytest.raises(InputError, match="none of the 20 kept SNPs"):
        chosen(contigs=1, exclude_contigs=1)


def test_a_copied_part_equals_one_that_is_written_again(folder):
    file = folder.vcf("ab", [f"{i} A G AD {i},2 3,4" for i in range(1, 9)])
    stores = []
    for filters in ({}, {"max_depth": 1000}):
        result = folder.imported(file, folder.table("ab", 40), filters=filters)
        stores.append(
            {name: value.tolist() for name, value in vars(result).items() if hasattr(value, "dtype")}
        )
    assert stores[0] == stores[1]
    assert {"variant_id", "variant_allele", "call_AD"} < set(stores[0])


def test_a_damaged_part_is_noticed(folder, placed):
    settings, part = InputSettings(**placed), folder.path / "part"
    study = read_study(settings)
    import_part(settings, study, Share(0), part)
    chunk = part / "call_AD" / "c.0.0.0"
    chunk.write_bytes(chunk.read_bytes()[:-9] + b"123456789")
    with pytest.raises(StoreError, match="damaged"):
        finalise(settings, study, [part], folder.store)
    assert not folder.store.exists()
