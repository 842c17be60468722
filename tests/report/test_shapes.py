"""The last step on the smallest and the widest studies, with statistics drawn directly."""

import numpy as np
import pytest

from tests.report.study import drawn, table, write_drawn_findings


@pytest.mark.parametrize(
    ("snps", "populations", "covariates", "contigs", "unplaced"),
    [
        (1, 2, 0, 1, 0),
        (1, 2, 0, 1, 1),
        (40, 2, 1, 40, 5),
        pytest.param(30_000, 300, 50, 3_000, 0, marks=pytest.mark.slow),
    ],
)
def test_every_shape_gets_a_report_of_modest_size(
    open_report, tmp_path, snps, populations, covariates, contigs, unplaced
):
    arrays = drawn(snps, populations, covariates, np.random.default_rng(1))
    arrays["xtx"][0] = 100
    (genes := tmp_path / "genes.bed").write_text("scaffold0\t0\t50\tgene\n")
    write_drawn_findings(
        tmp_path, arrays, [f"scaffold{i}" for i in range(contigs)], unplaced, annotation=genes
    )

    first = table(tmp_path, "candidates.tsv")["row", "id", "position"].row(0)
    assert first == (1, "rs0", None if unplaced else 1)
    assert table(tmp_path, "loci.tsv")["genes"][0] == (None if unplaced else "gene")
    assert (tmp_path / "report.html").stat().st_size < 15e6
    page = open_report(tmp_path)
    assert (
        page.inner_text("#locus-title").split("–")[0] == f"Locus 1: {'row 1' if unplaced else 'scaffold0:1'}"
    )
