"""A SNP without a position is nobody's neighbour."""

import numpy as np
import polars as pl
import pytest

from baypass_core.config.inputs import FitSnps
from baypass_core.findings.genes import nearest, overlapping
from baypass_core.first_pass.fit_snps import choose_fit_snps
from baypass_core.stores import store
from baypass_core.stores.genome import Genome, genome_order


@pytest.fixture
def counts(tmp_path):
    with store.create(tmp_path / "counts.zarr") as writer:
        writer.write({"contig_id": ["0", "1"], "variant_contig": [0, 1, 0, 1, 1, 1]})
        writer.write({"variant_position": [-1, 30, -1, -1, 20, -1], "call_AD": np.ones((6, 2, 2), int)})
    return store.Store(tmp_path / "counts.zarr")


def test_windows_and_regions_see_only_the_placed(counts):
    assert Genome.of(counts).order.tolist() == [4, 1]


def test_the_ising_prior_links_only_the_placed(counts):
    order, contigs = genome_order(counts)
    assert order.tolist() == [4, 1, 0, 2, 3, 5]
    assert (np.diff(contigs) == 0).tolist() == [True, False, False, False, False]


def test_spacing_thins_only_the_placed(counts):
    assert choose_fit_snps(counts, FitSnps(spacing=500)).tolist() == [0, 1, 2, 3, 5]


def test_no_gene_is_near():
    genes = pl.DataFrame({"contig": ["1"], "start": [1], "end": [9], "gene": ["g"]})
    places = pl.DataFrame({"contig": ["1", "1"], "position": [None, 12]})
    assert nearest(genes, places).rows() == [(None, None), ("g", 3)]
    loci = pl.DataFrame({"contig": ["1", "1"], "start": [None, 5], "end": [None, 12]})
    assert overlapping(genes, loci).to_list() == [None, "g"]
