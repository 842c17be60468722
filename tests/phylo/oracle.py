"""The model written from its equations with dense matrix exponentials, and small cases to try it on."""

from itertools import product

import dendropy
import numpy as np
from scipy.linalg import expm

from baypass_core.config.phylo import Method
from baypass_core.phylo.amino_acids import AMINO_ACIDS
from baypass_core.phylo.chains import dispersed_state
from baypass_core.phylo.inputs import Topology
from baypass_core.phylo.protein import Protein

MODELS = [Method(model=m, profiles=p) for m, p in product(("poisson", "wag", "gtr"), ("sub", "max"))]


def model_name(method):
    return f"{method.model}-{method.profiles}"


def protein(newick, **sequences):
    tree = dendropy.Tree.get(data=newick, schema="newick", suppress_leaf_node_taxa=True)
    return Protein(Topology(tree), sequences)


def small_protein():
    return protein("((a,b),c,(d,e));", a="MKVADW", b="MKIS-W", c="MRLABF", d="MRVTEW", e="MKXGEY")


def blank_protein(newick, sites):
    return protein(newick, **dict.fromkeys(protein(newick).topology.leaves, "-" * sites))


def balanced_newick(leaves):
    clades = [f"t{number}" for number in range(leaves)]
    while len(clades) > 1:
        clades = [*clades[2:], f"({clades[0]},{clades[1]})"]
    return clades[0] + ";"


def random_state(seed, data, method):
    return dispersed_state(np.random.default_rng(seed), data, method)


def profile_of(state, site):
    return state.profiles[site % len(state.profiles)]


def generator(state, site):
    q = state.exchange * profile_of(state, site)
    return (q - np.diag(q.sum(axis=1))) * state.rates[site]


def likelihood(data, state, site, tilt=lambda branch: 0):
    """Pruning at one site. `tilt(branch)` is added to that branch's Q × length."""
    partial = data.meanings[data.symbols[site]].copy()
    q = generator(state, site)
    for node, parent in enumerate(data.parents):
        partial[parent] *= expm(q * state.lengths[node] + tilt(node)) @ partial[node]
    return profile_of(state, site) @ partial[-1]


def simulate(rng, topology, state):
    """A protein that evolved under `state`."""
    sites, parents = len(state.rates), topology.parents
    residues = np.empty((len(parents) + 1, sites), int)
    for site in range(sites):
        residues[-1, site] = rng.choice(20, p=profile_of(state, site))
        steps = expm(generator(state, site) * state.lengths[:, None, None]).clip(0)
        for node in reversed(range(len(parents))):
            residues[node, site] = rng.choice(20, p=steps[node, residues[parents[node], site]])
    letters = np.array(list(AMINO_ACIDS))[residues]
    return Protein(topology, {name: "".join(letters[node]) for name, node in topology.leaves.items()})


def mean_and_error(draws, batches=25):
    """The mean of a chain's draws and its Monte Carlo error, from batch means."""
    means = draws[: len(draws) // batches * batches].reshape(batches, -1, *draws.shape[1:]).mean(axis=1)
    return means.mean(axis=0), means.std(axis=0, ddof=1) / np.sqrt(batches)
