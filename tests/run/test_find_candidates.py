"""One call in Python gives what the workflow writes."""

import numpy as np
import pandas as pd
import pytest

import baypass_core
from baypass_core.errors import InputError
from baypass_core.report.tsv import write_tsv
from baypass_core.stores.store import Store
from tests.run import studies


def test_arrays_in_memory_give_the_workflows_digits(finished, tmp_path):
    results = baypass_core.find_candidates(
        np.loadtxt(finished / "counts.txt").reshape(studies.SNPS, -1, 2),
        pd.read_csv(finished / "populations.tsv", sep="\t", index_col="population"),
        positions=finished / "positions.tsv",
        **{key: studies.SETTINGS[key] for key in ("covariates", "contrasts", "null_snps")},
    )
    assert set(np.add(studies.PLANTED, 1)) & set(results.candidates["row"])
    for name in ("candidates", "loci", "windows"):
        write_tsv(getattr(results, name), tmp_path / "table.tsv")
        assert (tmp_path / "table.tsv").read_text() == (finished / f"results/{name}.tsv").read_text()
    write_tsv(results.snps, tmp_path / "table.tsv")
    assert (tmp_path / "table.tsv").read_bytes() == studies.digits(finished)
    assert (results.arrays["omega"] == Store(finished / "results/scan.zarr")["omega"][:]).all()


def test_a_panel_of_candidates_is_missed_until_the_cautions_advice_is_taken():
    """Most of these SNPs have eight times the neutral drift, so by themselves they make that the norm."""
    omega, rng = 0.03 * np.eye(12) + 0.02, np.random.default_rng(1)
    parts = [
        baypass_core.simulate(snps, omega=factor * omega, pi_prior=(3, 3), depths=60, seed=rng).counts
        for snps, factor in ((150, 8), (100, 1))
    ]
    settings = {"pi_prior": (3, 3), "null_snps": 1000, "threads": 1}

    alone = baypass_core.find_candidates(np.concatenate(parts), **settings)
    [caution] = [caution for caution in alone.cautions if caution.startswith("Small panel")]
    assert "give its omega.tsv as omega, and set rescale_null: false" in caution
    assert len(alone.candidates) < 30

    advised = baypass_core.find_candidates(np.concatenate(parts), **settings, omega=omega, rescale_null=False)
    assert not any(caution.startswith("Small panel") for caution in advised.cautions)
    # About 3% of the 100 neutral SNPs lie below the p-value that passes, with an SD of 1.7.
    is_selected = advised.candidates["row"] <= 150
    assert is_selected.sum() > 120 and (~is_selected).sum() <= 8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"genotypes": np.ones((5, 6))}, r"shaped \(SNPs, populations, 2\)"),
        ({"genotypes": np.full((5, 3, 2), 0.5)}, "not a whole number"),
        ({"populations": {"population": ["a", "b"]}}, "^populations: the table has 2 populations"),
        ({"positions": {"contig": ["c"], "position": [1]}}, "^positions: has 1 positions"),
        ({"covariates": ["rain"]}, "^populations: there is no column rain"),
        ({"omega": np.ones((3, 3))}, "^omega: .*positive definite"),
        ({"outdir": "results"}, "only the workflow"),
        ({"covariate": "rain"}, "did you mean covariates"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        baypass_core.find_candidates(**{"genotypes": np.ones((5, 3, 2))} | arguments)
