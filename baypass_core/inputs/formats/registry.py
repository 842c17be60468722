"""The genotype formats, by file ending."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from baypass_core.inputs.blocks import Block, Header, Source
from baypass_core.inputs.formats import counts, lfmm, plink, sync, vcf, vcz


class Format(NamedTuple):
    name: str
    read_header: Callable[[Path, Collection[str]], Header]
    read_blocks: Callable[[Source], Iterator[Block]]
    # All that stands behind a path in the config.
    files: Callable[[Path], list[Path]] = lambda path: [path]


COUNTS = Format("BayPass counts", counts.read_header, counts.read_blocks)
PLINK = Format("PLINK", plink.read_header, plink.read_blocks, plink.files)
LFMM = Format("LFMM", lfmm.read_header, lfmm.read_blocks)
SYNC = Format("sync", sync.read_header, sync.read_blocks)
VCF = Format("VCF", vcf.read_header, vcf.read_blocks)
VCZ = Format("VCF Zarr", vcz.read_header, vcz.read_blocks)

# These have FILTER, and fields for each sample.
LIKE_VCF = (VCF, VCZ)
# These take their positions from a file beside them, if there is one.
WITHOUT_POSITIONS = (COUNTS, LFMM)

ENDINGS = {".vcf": VCF, ".bcf": VCF, ".sync": SYNC, ".bed": PLINK, ".lfmm": LFMM, ".vcz": VCZ}


def format_of(path: Path) -> Format:
    name = path.name.lower().removesuffix(".gz").removesuffix(".bgz").replace(".vcz.zip", ".vcz")
    return ENDINGS.get(Path(name).suffix, COUNTS)
