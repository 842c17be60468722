"""The genotype formats, told by a file's ending or else by its first lines."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from baypass_core.errors import InputError
from baypass_core.inputs.blocks import Block, Header, Source
from baypass_core.inputs.formats import counts, matrix, plink, sync, vcf, vcz
from baypass_core.inputs.formats import matrix_formats as matrices
from baypass_core.inputs.tables import numbers
from baypass_core.inputs.tables.text import ending


class Format(NamedTuple):
    """A format's reader: the header of a file, given names that it may hold, and then its blocks."""

    name: str
    read_header: Callable[[Path, Collection[str]], Header]
    read_blocks: Callable[[Source], Iterator[Block]]
    # All that stands behind a path in the config.
    files: Callable[[Path], list[Path]] = lambda path: [path]


def _read_counts_header(path: Path, known: Collection[str]) -> Header:
    """Counts are what is left when no other format fits, so a fault may mean that the file is another."""
    try:
        return counts.read_header(path, known)
    except InputError as error:
        hint = GENEPOP if ending(path) == ".gen" else NOT_COUNTS
        raise (InputError(f"{error}. {hint}") if path.is_file() else error) from None


COUNTS = Format("BayPass counts", _read_counts_header, counts.read_blocks)
PLINK = Format("PLINK", plink.read_header, plink.read_blocks, plink.files)
DOSES = Format("0/1/2", matrices.read_dose_header, matrices.read_doses, matrices.dose_files)
FREQUENCIES = Format("allele frequency", matrices.read_frequency_header, matrices.read_frequencies)
BEAGLE = Format("Beagle", matrices.read_beagle_header, matrices.read_beagle)
SYNC = Format("sync", sync.read_header, sync.read_blocks)
VCF = Format("VCF", vcf.read_header, vcf.read_blocks)
VCZ = Format("VCF Zarr", vcz.read_header, vcz.read_blocks)

# These have FILTER, and fields for each sample.
LIKE_VCF = (VCF, VCZ)
OF_INDIVIDUALS = (PLINK, DOSES, BEAGLE)
OF_POPULATIONS = (COUNTS, FREQUENCIES, SYNC)

ENDINGS = {".vcf": VCF, ".bcf": VCF, ".sync": SYNC, ".bed": PLINK, ".vcz": VCZ, ".beagle": BEAGLE}
ENDINGS |= dict.fromkeys([".lfmm", ".012", ".raw", ".traw"], DOSES)
GENEPOP = "If this is a Genepop file, convert it to VCF, as PGDSpider does"
NOT_COUNTS = (
    "The file was taken for BayPass counts, as it is no named table of 0, 1 and 2 or of frequencies. Others "
    f"must end in {', '.join(ENDINGS)} or .geno; convert Genepop and STRUCTURE files to VCF"
)
NOT_READ = {
    ".ped": "PLINK's text format; convert it with plink --file NAME --make-bed, and give the .bed",
    ".pgen .pvar .psam": "of PLINK 2; convert it with plink2 --pfile NAME --make-bed, and give the .bed",
    ".bim .fam": "a part of PLINK's files; give the .bed",
    ".str .stru .structure": "a STRUCTURE file; convert it to VCF, as PGDSpider does",
    ".genepop": "a Genepop file; convert it to VCF, as PGDSpider does",
    ".rds .rda .rdata": "an R object; in R, save its matrix of 0, 1 and 2 with write.csv(as.matrix(x), FILE)",
    ".xlsx .xls .ods": "a workbook; save its genotypes as CSV",
    ".zip": "a zip archive; unpack it, and give the file of genotypes",
    ".tar .tgz .rar .7z": "an archive; unpack it, and give the file of genotypes",
}


def format_of(path: Path, known: Collection[str] = ()) -> Format:
    """The file's format. The `known` names tell a header of numbers from a row of values."""
    for endings, remedy in NOT_READ.items():
        if ending(path) in endings.split():
            raise InputError(f"this is {remedy}", path)
    return ENDINGS.get(ending(path)) or (DOSES if matrices.is_run_of_doses(path) else _of_table(path, known))


def _of_table(path: Path, known: Collection[str]) -> Format:
    layout, body = matrix.find_layout(path, known)
    headings = list(layout.headings)
    if layout.leading[:1] == ["marker"] and len(headings) > 5 and len(set(headings[-3:])) == 1:
        return BEAGLE
    cells = {cell for row in body[:-1] or body for cell in row[layout.skip :]}  # the last may be totals
    values = set(map(numbers.as_float, filter(numbers.is_number, cells)))
    is_fractions = bool(values - {0, 1}) and min(values) >= 0 and max(values) <= 1
    if is_fractions or matrices.frequency_columns(headings)[0]:
        return FREQUENCIES
    # Counts of single individuals are doses too, but have two columns for each.
    is_named = not counts.is_header(headings, layout.skip) if headings else layout.skip == 1
    return DOSES if is_named and 0 in values and values <= set(matrices.DOSES) else COUNTS
