"""The genotype formats, by file ending."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from baypass_core.inputs import counts, plink, sync, vcf
from baypass_core.inputs.blocks import Block, Header, Source


class Format(NamedTuple):
    name: str
    read_header: Callable[[Path, Collection[str]], Header]
    read_blocks: Callable[[Source], Iterator[Block]]


COUNTS = Format("BayPass counts", counts.read_header, counts.read_blocks)
PLINK = Format("PLINK", plink.read_header, plink.read_blocks)
SYNC = Format("sync", sync.read_header, sync.read_blocks)
VCF = Format("VCF", vcf.read_header, vcf.read_blocks)

ENDINGS = {".vcf": VCF, ".bcf": VCF, ".sync": SYNC, ".bed": PLINK}


def format_of(path: Path) -> Format:
    name = path.name.lower().removesuffix(".gz").removesuffix(".bgz")
    return ENDINGS.get(Path(name).suffix, COUNTS)
