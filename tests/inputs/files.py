"""Writers of small genotype files, and an import that returns the store's content."""

import gzip
from types import SimpleNamespace

import numpy as np

from baypass_core.config.inputs import InputSettings
from baypass_core.inputs.study import read_study
from baypass_core.stores.store import Store
from benchmarks.importing import import_all

DECLARED = {
    "GT": "1,Type=String",
    "AD": "R,Type=Integer",
    "DP": "1,Type=Integer",
    "RD": "1,Type=Integer",
    "RO": "1,Type=Integer",
    "AO": "A,Type=Integer",
    "PL": "G,Type=Integer",
    "GL": "G,Type=Float",
}


class Folder:
    def __init__(self, path):
        self.path = path
        self.store = path / "counts.zarr"

    def write(self, name, content):
        data = content if isinstance(content, bytes) else content.encode()
        (self.path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return self.path / name

    def table(self, names, pool_size=""):
        return self.write(
            "populations.tsv", lines([("population", "pool_size"), *((n, pool_size) for n in names)])
        )

    def vcf(self, samples, records, name="calls.vcf", **declared):
        """A record is "[FILTER] POS REF ALT FORMAT SAMPLE..."; `declared` alters the header."""
        rows = [record.split() for record in records]
        rows = [["PASS", *row] if row[0].isdigit() else row for row in rows]
        used = {key for row in rows for key in row[4].split(":")}
        kinds = {key: kind for key, kind in (DECLARED | declared).items() if key in used and kind}
        text = "##fileformat=VCFv4.2\n##contig=<ID=c>\n"
        text += "".join(f'##FORMAT=<ID={key},Number={kind},Description="">\n' for key, kind in kinds.items())
        header = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *samples]
        body = [["c", pos, ".", ref, alt, ".", status, ".", *rest] for status, pos, ref, alt, *rest in rows]
        return self.write(name, text + lines([header, *body]))

    def plink(self, samples, first_copies, contigs=None, sexes=None, families=None):
        """`first_copies` is (SNPs, samples), −1 where missing. Packed by hand, from PLINK's specification."""
        codes = np.array([0b00, 0b10, 0b11, 0b01])[np.asarray(first_copies)]
        codes = np.pad(codes, [(0, 0), (0, -len(samples) % 4)]).reshape(len(codes), -1, 4)
        contigs, sexes = contigs or ["c"] * len(codes), sexes or [0] * len(samples)
        self.write("calls.bim", lines((c, ".", 0, i + 1, "T", "A") for i, c in enumerate(contigs)))
        people = zip(families or samples, samples, sexes, strict=True)
        self.write("calls.fam", lines(((f, s, 0, 0, sex, -9) for f, s, sex in people), " "))
        return self.write("calls.bed", b"\x6c\x1b\x01" + (codes @ [1, 4, 16, 64]).astype(np.uint8).tobytes())

    def imported(self, genotypes, populations, **more):
        settings = InputSettings(genotypes=genotypes, populations=populations, **more)
        study = read_study(settings)
        import_all(settings, study, self.store)
        store = Store(self.store)
        return SimpleNamespace(**{name: store[name][...] for name in store}, **store.attrs, study=study)


def lines(rows, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def counts_text(counts):
    return lines(np.reshape(counts, (len(counts), -1)), " ")


def study_of(**settings):
    return read_study(InputSettings(**settings))
