import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from baypass_core.errors import InputError
from baypass_core.phylo.amino_acids import SYMBOLS
from baypass_core.phylo.inputs import read_alignment, read_tree
from baypass_core.phylo.protein import read_protein
from tests.phylo import oracle

SEQUENCES = {"Homo_sapie": "MKVLADEW-Y", "Mus": "MKILSDEWXY", "Gallus": "MRVLAB?WFY", "Danio": "MRLLTEEWF*"}
NEWICK = "(Homo_sapie,Mus,(Gallus,Danio));"


def rows(layout):
    return "".join(layout.format(name, letters[:6], letters[6:]) for name, letters in SEQUENCES.items())


FASTA = rows(">{}\n{}{}\n")


@pytest.fixture
def read(tmp_path):
    def run(alignment=FASTA, tree=NEWICK, reference=None):
        for name, text in (("gene.txt", alignment), ("gene.nwk", tree)):
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_protein(tmp_path / "gene.txt", tmp_path / "gene.nwk", reference)

    return run


ALIGNMENTS = {
    "fasta": FASTA,
    "wrapped": rows(">{}\n{}\n{}\n\n"),
    "described": rows(">{} elongation factor [a=b]\n{}{}\n"),
    "space for underscore": FASTA.replace("_", " "),
    "lower case": "".join(f">{name}\n{letters.lower()}\n" for name, letters in SEQUENCES.items()),
    "windows": "\ufeff" + FASTA.replace("\n", "\r\n").rstrip(),
    "gzip": gzip.compress(FASTA.encode()),
    "relaxed": "4 10\n" + rows("{}\t\t{}{}\n"),
    "strict": " 4 10\n" + rows("{:10}{}{}\n"),
    "strict with a space": " 4 10\n" + rows("{:10}{} {}\n").replace("_", " "),
    "strict wrapped": " 4 10\n" + rows("{:10}{}\n{}\n"),
    "paml": "\n   4   10\n\n" + rows("{}\n{}\n{}\n"),
    "interleaved": "4 10 I\n" + rows("{0}  {1}\n") + "\n" + rows("    {2}\n"),
    "strict interleaved": "4 10\n" + rows("{0:10}{1}\n") + rows("{2}\n"),
}


@pytest.mark.parametrize("layout", ALIGNMENTS)
def test_every_layout_gives_the_same_sequences(read, layout):
    assert read(ALIGNMENTS[layout]).sequences == SEQUENCES


@pytest.mark.parametrize(
    "tree",
    [
        "((Homo_sapie,Mus),(Gallus,Danio));",
        "(Homo_sapie:0.1,(Mus:1e-3,(Gallus:0,Danio:-0.1)95/100:0.2)inner:0.3):0.0;",
        "[&R] ((('Homo sapie'[&x=1],(Mus)),\r\n  (Gallus,Danio)0.9))\r\n",
    ],
)
def test_rooting_lengths_and_labels_leave_the_same_unrooted_tree(read, tree):
    topology = read(tree=tree).topology
    assert len(topology.parents) == 5
    human, mouse, chicken, fish = topology.parents[list(topology.leaves.values())]
    assert human == mouse != chicken == fish


def test_a_polytomy_is_kept(read):
    assert read(tree="(Homo_sapie,Mus,Gallus,Danio);").topology.parents.tolist() == [4] * 4


def test_sequences_reach_their_leaves_whatever_their_order(read):
    protein = read(tree="(Danio,(Mus,Gallus),Homo_sapie);")
    columns = protein.data.symbols.T
    assert ["".join(SYMBOLS[code] for code in columns[node]) for node in (0, 1, 2, 4)] == [
        SEQUENCES[name] for name in ("Danio", "Mus", "Gallus", "Homo_sapie")
    ]


@pytest.mark.parametrize(
    ("alignment", "message"),
    [
        (FASTA.replace("Mus", "Rattus"), "only in the alignment: Rattus; only in the tree: Mus"),
        (FASTA.replace("Mus", "mus"), "only in the alignment: mus"),
        (FASTA.replace("MKILS", "MKS"), "10 columns are expected, but 'Mus' has 8"),
        (ALIGNMENTS["relaxed"].replace("MKILS", "MKS"), "10 columns are expected, but 'Mus' has 8"),
        (ALIGNMENTS["relaxed"].replace("4 10", "4 12"), "12 columns are expected"),
        (ALIGNMENTS["relaxed"].replace("4 10", "5 10"), "5 taxa expected"),
        (ALIGNMENTS["relaxed"].replace("Mus", "Danio"), "more than once"),
        (FASTA.replace("Mus", "Danio"), "line 7.*Danio"),
        (FASTA.replace("Mus", "Danio rerio"), "more than once: Danio"),
        (FASTA.replace("MKILS", "M...S"), r"line 4.*'\.'"),
        (rows(">{}\nACGTN-acgtacgtR\n"), "nucleotides"),
        (rows(">{}\nAUUUUCUUUR\n"), "nucleotides"),
        (rows(">{}\n--XX\n"), "no amino acids"),
        (rows(">{}\nMKW-\n"), "no column varies"),
        (">a\nMK\n>b\nMR\n", "holds 2 sequences"),
        (">a\nMK\n" * 1001, "holds 1001 sequences"),
        ("4 40001\n", "limits are 40,000 columns"),
        ("M" * 8_000_001, "over 8 MB"),
        ("CLUSTAL W\n", "neither FASTA"),
        ("", "empty"),
        (FASTA.encode("utf-16"), "UTF-8"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_alignment_is_refused_with_its_cause(read, alignment, message):
    with pytest.raises(InputError, match=message):
        read(alignment)


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ("(Homo_sapie,Mus,(Gallus,Danio);", "not valid Newick"),
        ("(Homo_sapie,Mus,(Gallus,Danio", "not valid Newick"),
        ("(Homo sapie,Mus,(Gallus,Danio));", "space or punctuation needs"),
        ("(Homo_sapie,Mus,(Gallus,Mus));", "more than once: Mus"),
        ("(Homo_sapie,,(Gallus,Danio));", "a leaf has no name"),
        (f"{NEWICK}\n{NEWICK}", "holds 2 trees"),
        (f"#NEXUS\nbegin trees; tree t = {NEWICK} end;", "not a Newick tree"),
        (FASTA, "not a Newick tree"),
        ("(" * 5000 + NEWICK[:-1] + ")" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_tree_is_refused_with_its_cause(read, tree, message):
    with pytest.raises(InputError, match=message):
        read(tree=tree)


def test_an_unknown_reference_is_refused(read):
    with pytest.raises(InputError, match="'Pan' is not among Homo_sapie, Mus"):
        read(reference="Pan")


def test_phylip_that_reads_two_ways_is_refused(tmp_path):
    (tmp_path / "gene.phy").write_text("3 3\nA M\nC D\nE M\nF F\nH W\nY Y\n")
    with pytest.raises(InputError, match="both as interleaved and as sequential"):
        read_alignment(tmp_path / "gene.phy")


@given(st.lists(st.text("aB1_'\"():;,[]+-é|{}", min_size=1, max_size=6), min_size=3, max_size=8, unique=True))
def test_any_names_survive_writing_and_reading_a_tree(tmp_path_factory, names):
    names = [f"x{name}" for name in names]
    path = tmp_path_factory.mktemp("tree") / "tree.nwk"
    path.write_text(
        "({});".format(",".join("'{}'".format(name.replace("'", "''")) for name in names)), "utf-8"
    )
    path.write_text(read_tree(path).newick(np.ones(len(names))), "utf-8")
    assert list(read_tree(path).leaves) == names


def test_branches_have_names_of_their_own():
    names = oracle.protein("(a,(((b,c),d),e),f);").topology.branch_names()
    assert names == ["a", "b", "c", "(b,c)", "d", "(b,d)", "e", "(b,e)", "f"]


@pytest.mark.parametrize(("gene", "sites", "unknown"), [("ef2", 627, 0), ("brpo", 599, 71 + 2290)])
def test_published_alignments(shared_data, gene, sites, unknown):
    protein = read_protein(
        shared_data / "proteins" / f"{gene}.ali", shared_data / "proteins" / f"{gene}.tree"
    )
    assert protein.data.symbols.shape == (sites, 58)
    assert protein.residue_counts.sum() == 30 * sites - unknown
