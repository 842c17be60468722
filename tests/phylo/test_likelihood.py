import re
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from baypass_core.config.phylo import Method
from baypass_core.phylo.amino_acids import AMINO_ACIDS, wag
from baypass_core.phylo.kernels.pruning import log_likelihoods
from baypass_core.phylo.protein import Protein, read_protein
from tests.phylo import oracle

PAML_ORDER = [AMINO_ACIDS.index(letter) for letter in "ARNDCQEGHILKMFPSTWYV"]


def test_wag_is_the_published_matrix(shared_data):
    published = (shared_data / "proteins" / "wag.dat").read_text().split()[:190]
    ours = wag()[np.ix_(PAML_ORDER, PAML_ORDER)]
    assert ours[np.tril_indices(20, -1)].tolist() == [float(value) for value in published]
    assert (ours == ours.T).all()


@given(st.sampled_from(oracle.MODELS), st.integers(0, 1000), st.sampled_from([1e-5, 1, 30]))
def test_pruning_matches_matrix_exponentials(method, seed, stretch):
    data = oracle.small_protein().data
    state = oracle.random_state(seed, data, method)
    state.lengths[:] *= stretch
    expected = np.log([oracle.likelihood(data, state, site) for site in range(len(state.rates))])
    np.testing.assert_allclose(log_likelihoods(data, state), expected, atol=1e-5)


def test_ambiguous_residues_sum_over_what_they_stand_for():
    data = oracle.protein("(a,b,c);", a="K" * 23, b="R" * 23, c=AMINO_ACIDS + "BJ-").data
    state = oracle.random_state(1, data, Method(profiles="sub"))
    state.rates[:] = 1
    chance = dict(zip(AMINO_ACIDS + "BJ-", np.exp(log_likelihoods(data, state)), strict=True))
    for symbol, letters in {"B": "DN", "J": "IL", "-": AMINO_ACIDS}.items():
        assert chance[symbol] == pytest.approx(sum(chance[letter] for letter in letters), rel=1e-6)


def test_a_thousand_sequences_do_not_underflow():
    names = [f"t{number}" for number in range(1000)]
    sequences = {name: AMINO_ACIDS[number % 20] for number, name in enumerate(names)}
    data = oracle.protein(oracle.balanced_newick(1000), **sequences).data
    state = oracle.random_state(1, data, Method(model="poisson"))
    state.lengths[:], state.rates[:] = 100, 1  # so long that the leaves are independent
    assert log_likelihoods(data, state)[0] == pytest.approx(50 * np.log(state.profiles).sum())


def codeml_log_likelihood(folder, protein, state):
    """codeml's likelihood with everything fixed. It measures lengths in substitutions per site."""
    if not shutil.which("codeml"):
        pytest.skip("PAML's codeml is not installed")
    profile, exchange = state.profiles[0], state.exchange - np.diag(state.exchange.diagonal())
    (folder / "tree").write_text(protein.topology.newick(state.lengths * (profile @ exchange @ profile)))
    rows = [f"{name}  {sequence}" for name, sequence in protein.sequences.items()]
    (folder / "seqs").write_text("\n".join([f"{len(rows)} {len(state.rates)}", *rows, ""]))
    triangle = exchange[np.ix_(PAML_ORDER, PAML_ORDER)][np.tril_indices(20, -1)]
    (folder / "rates").write_text("\n".join(map(str, [*triangle, *profile[PAML_ORDER]])) + "\n")
    control = {
        "seqfile": "seqs", "treefile": "tree", "outfile": "out", "seqtype": 2, "model": 2,
        "aaRatefile": "rates", "fix_alpha": 1, "alpha": 0, "fix_blength": 2, "cleandata": 0,
    }  # fmt: skip
    (folder / "codeml.ctl").write_text("".join(f"{key} = {value}\n" for key, value in control.items()))
    subprocess.run(["codeml"], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=300)
    return float(re.search(r"lnL\(.*\):\s+(\S+)", (folder / "out").read_text())[1])


@pytest.mark.parametrize("model", ["poisson", "wag", "gtr"])
@pytest.mark.parametrize("gene", ["small", "ef2", "brpo"])
def test_pruning_matches_codeml(request, tmp_path, model, gene):
    if gene == "small":
        small = oracle.small_protein()
        # codeml takes B for wholly unknown.
        protein = Protein(small.topology, {k: v.replace("B", "X") for k, v in small.sequences.items()})
    else:
        folder = request.getfixturevalue("shared_data") / "proteins"
        protein = read_protein(folder / f"{gene}.ali", folder / f"{gene}.tree")
    state = oracle.random_state(3, protein.data, Method(model=model, profiles="sub"))
    state.rates[:] = 1
    expected = codeml_log_likelihood(tmp_path, protein, state)
    # The tree file holds six digits.
    assert log_likelihoods(protein.data, state).sum() == pytest.approx(expected, rel=1e-6)
