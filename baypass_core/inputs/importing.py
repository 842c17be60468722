"""From genotype files to counts.zarr, streamed.

Each file, or each region of a large VCF, is imported into a part by a job of its own, which drops what needs
no genome-wide knowledge. `finalise` then works out the depth limits, applies the remaining filters and
joins the parts.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.config.inputs import InputSettings, Quantile
from baypass_core.errors import InputError
from baypass_core.files import drafted
from baypass_core.inputs.blocks import Block, Reason, Source, dropping_cautions, tally_in_words
from baypass_core.inputs.filters import paralogues, repeats
from baypass_core.inputs.filters.regions import PlaceFilter
from baypass_core.inputs.filters.rules import (
    AlleleRules,
    allele_reasons,
    depth_reasons,
    reduce_to_two_alleles,
    site_depths,
)
from baypass_core.inputs.formats import vcf_regions
from baypass_core.inputs.formats.registry import LIKE_VCF, PLINK, SYNC, VCF
from baypass_core.inputs.parts import Parts, write_part
from baypass_core.inputs.study import Study
from baypass_core.model.arrays import UNPLACED, Arrays
from baypass_core.model.parameters import MAX_COUNT
from baypass_core.names import listing
from baypass_core.stores import store

# Malformed records stop a file only if there are more than so many, and more than it has SNPs.
FEW_RECORDS = 10


def input_files(settings: InputSettings, study: Study, index: int) -> list[Path]:
    """The files that one part is made from, but for the tables, which `import_identity` sums up."""
    source = study.sources[index]
    others = source.positions, settings.filters.regions, settings.filters.exclude_regions
    of_sexes = [path for ploidy in source.ploidies for path in ploidy.places.files]
    return [*study.format.files(source.path), *filter(None, others), *of_sexes]


def import_identity(settings: InputSettings, study: Study) -> dict[str, Any]:
    """What counts.zarr depends on besides the `input_files`, as JSON."""
    return {
        "populations": study.populations,
        "pool_sizes": study.pool_sizes.tolist(),
        "likelihoods": study.has_likelihoods.tolist(),
        "inbred": settings.inbred,
        "chromosomes": [np.asarray(source.chromosomes).tolist() for source in study.sources],
        "ploidies": [
            [[places.as_json, copies.tolist()] for places, copies in source.ploidies]
            for source in study.sources
        ],
        "columns": [[columns.tolist() for columns in source.members] for source in study.sources],
        "filters": settings.filters.model_dump(mode="json"),
    }


def filtered_blocks(
    settings: InputSettings, study: Study, index: int, region: Path | None = None
) -> Iterator[Block]:
    """The blocks of a file or of its `region`, with two alleles a site and each site's own reasons."""
    source = study.sources[index]
    places = PlaceFilter(settings.filters)
    is_pileup = any(other.header.is_pileup for other in study.sources)
    third_rate = AlleleRules.of(settings.filters, is_pileup=True).error_rate
    for block in _read_blocks(study, source, region):
        _check_counts(block, source)
        is_pileup |= block.is_pileup
        # Frequencies are judged last, as they change when shallow populations are set to missing.
        rules = replace(AlleleRules.of(settings.filters, is_pileup), min_maf=0)
        if block.contigs is not None and block.positions is not None:
            block.positions = np.where(block.positions > 0, block.positions, UNPLACED)
            block.reasons[~places.keeps(block.contigs, block.positions)] = Reason.OUTSIDE_REGIONS
        reduce_to_two_alleles(block, source.is_pool, rules, third_rate)
        reasons = allele_reasons(block.counts, source.is_pool, rules)
        block.reasons = np.where(block.reasons, block.reasons, reasons)
        if block.diploids is not None and not settings.filters.keep_paralogues:
            block.reject(paralogues.has_excess(block.diploids), Reason.PARALOGUE)
        yield block


def _read_blocks(study: Study, source: Source, region: Path | None) -> Iterator[Block]:
    """The reader's blocks; without positions if the file's first shows that those are not on a genome."""
    blocks = study.format.read_blocks(source)
    if (first := next(blocks, None)) is None:
        return
    is_unplaced = not source.positions and repeats.are_within_tags(first)
    if is_unplaced or region:
        wanted = replace(source, path=region or source.path, is_unplaced=is_unplaced)
        blocks = study.format.read_blocks(wanted)
    else:
        blocks = chain([first], blocks)
    for block in blocks:
        block.note = f"{block.note} {repeats.WITHIN_TAGS * is_unplaced}".strip()
        yield block


def _check_counts(block: Block, source: Source) -> None:
    """Refuse a count above the limit. The text readers check each number, but not a VCF's, nor sums."""
    if block.counts.max() > MAX_COUNT:
        site, population, _ = np.argwhere(block.counts > MAX_COUNT)[0].tolist()
        count = block.counts[site, population].max()
        cause = f"population {source.populations[population]}: the count {count} is too large"
        if block.contigs is not None and block.positions is not None:
            cause = f"{block.contigs[site]}:{block.positions[site]}: {cause}"
        raise InputError(f"{cause}: the limit is {MAX_COUNT:,}", source.path)


class Share(NamedTuple):
    """What one part is made from: of the genotype file number `file`, one of so many regions."""

    file: int
    region: int = 0
    regions: int = 1


def shares_of(study: Study) -> list[Share]:
    """The shares of all parts, in the order of the input."""
    counts = [vcf_regions.count_regions(source) if study.format is VCF else 1 for source in study.sources]
    return [Share(file, region, count) for file, count in enumerate(counts) for region in range(count)]


def import_part(settings: InputSettings, study: Study, share: Share, part: Path) -> None:
    """Import a share of the genotypes into the store `part`."""
    source = study.sources[share.file]
    if share.regions == 1:
        write_part(filtered_blocks(settings, study, share.file), source, part)
        return None
    # Counting the lines before a region is slow, so only a second try does, to tell the line of a fault.
    for keeps_line_numbers in (False, True):
        with drafted(part) as region:
            vcf_regions.write_region(source.path, share.region, share.regions, region, keeps_line_numbers)
            try:
                return write_part(filtered_blocks(settings, study, share.file, region), source, part)
            except InputError as error:
                fault = InputError(str(error).replace(str(region), str(source.path)))
    raise fault


def _depth_limits(
    limits: Sequence[int | Quantile | None], parts: Parts, populations: int
) -> list[NDArray[np.int64] | None]:
    """Each limit per population. A quantile is of the depths above 0 at the sites that the parts hold."""
    histograms = [np.zeros(1, np.int64) for _ in range(populations)]
    if any(isinstance(limit, Quantile) for limit in limits):
        for block in parts.blocks(["call_AD"]):
            for j, depth in enumerate(site_depths(block["call_AD"]).T):
                more = np.bincount(depth[depth > 0], minlength=len(histograms[j]))
                more[: len(histograms[j])] += histograms[j]
                histograms[j] = more

    def resolve(limit: int | Quantile) -> NDArray[np.int64]:
        if isinstance(limit, int):
            return np.full(populations, limit)
        shares = (histogram.cumsum() / max(int(histogram.sum()), 1) for histogram in histograms)
        return np.array([np.searchsorted(share, limit.quantile) for share in shares])

    return [None if limit is None else resolve(limit) for limit in limits]


def _set_missing(block: Arrays, shallow: NDArray[np.bool_]) -> None:
    block["call_AD"][shallow] = 0
    if "call_likelihood" in block:  # with no chromosomes, only y = 0 is left
        logs = block["call_likelihood"]
        logs[shallow, 1:] = np.nan
        logs[shallow, 0] *= 0


def finalise(
    settings: InputSettings,
    study: Study,
    parts: Sequence[Path],
    path: Path,
    attrs: Mapping[str, Any] | None = None,
) -> None:
    """Join the parts, one for each of `shares_of`, into the store at `path`."""
    opened = Parts(parts)
    contigs, tally = opened.contigs, opened.tally.copy()
    if not tally.any():
        raise InputError("the file has no sites", settings.genotypes[0])
    PlaceFilter(settings.filters).check_names(contigs, "filters")
    fault = _first_fault(opened, study)

    chosen, is_pool = settings.filters, study.pool_sizes > 0
    rules = AlleleRules.of(chosen, opened.is_pileup)
    least, most = _depth_limits([chosen.min_depth, chosen.max_depth], opened, len(is_pool))
    max_missing = float(least is None) if chosen.max_missing is None else chosen.max_missing
    shared, why = repeats.shared_positions(opened, by_counts=study.format not in (*LIKE_VCF, PLINK, SYNC))
    # The sites before the first record that showed a file to be a pileup were not tested for errors.
    untested = opened.is_pileup and not any(source.header.is_pileup for source in study.sources)
    judges_alleles = least is not None or rules.min_maf or untested
    # A lone part that loses nothing more is the result, and its arrays need not be encoded again.
    is_final = len(parts) == 1 and not (judges_alleles or len(shared)) and most is None and max_missing == 1
    copied = opened.arrays - {"allele_code"} if is_final else set()

    covered, start, tally[Reason.KEPT] = np.zeros(len(is_pool), bool), 0, 0
    with store.create(path, attrs) as writer:
        writer.copy(opened.stores[0], copied)
        for block in opened.blocks(opened.arrays - copied | {"call_AD"}):
            reasons = depth_reasons(block["call_AD"], least, most, max_missing)
            here = slice(*np.searchsorted(shared, [start, start + len(reasons)]))
            reasons[shared[here] - start] = why[here]
            start += len(reasons)
            if least is not None:
                _set_missing(block, site_depths(block["call_AD"]) < least)
            if judges_alleles:
                reasons = np.where(reasons, reasons, allele_reasons(block["call_AD"], is_pool, rules))
            tally += np.bincount(reasons, minlength=len(Reason))
            if not (is_kept := reasons == Reason.KEPT).all():
                block = {name: values[is_kept] for name, values in block.items()}
            if not covered.all():
                covered |= site_depths(block["call_AD"]).any(axis=0)
            writer.append({name: values for name, values in block.items() if name not in copied})

        dropped = {reason.name.lower(): int(tally[reason]) for reason in Reason if reason and tally[reason]}
        _check_result(settings, study, covered, dropped)
        writer.write({"sample_id": study.populations, "pool_size": study.pool_sizes})
        if contigs:
            writer.write({"contig_id": list(contigs)})
        limits = {"min_depth": least, "max_depth": most}
        writer.attrs |= {
            "records": int(tally.sum()),
            "dropped": dropped,
            "filters": chosen.model_dump(mode="json")
            | {name: None if limit is None else limit.tolist() for name, limit in limits.items()}
            | {"max_missing": max_missing, "error_rate": rules.error_rate},
            "allele_rules": asdict(rules),
            "first_malformed": fault,
            "missing_data": opened.missing.in_words(),
            "reader_notes": _notes(opened),
        }


def _notes(parts: Parts) -> str:
    """What the readers concluded, and where paralogues cluster."""
    notes = [part.attrs["note"] for part in parts.stores]
    if parts.paralogues:
        codes = (block["variant_contig"] for block in parts.blocks(["variant_contig"]))
        none = np.zeros(len(parts.contigs), int)
        kept = sum((np.bincount(own, minlength=len(none)) for own in codes), none)
        notes.append(paralogues.clusters(parts.paralogues, dict(zip(parts.contigs, kept, strict=True))))
    return " ".join(filter(None, dict.fromkeys(notes)))


def _first_fault(parts: Parts, study: Study) -> str:
    """What is wrong with the first malformed record. Refuses a file in which such records prevail."""
    files = [study.sources[share.file].path for share in shares_of(study)]
    firsts = (part.attrs["fault"] for part in parts.stores)
    faults = [(path, fault) for path, fault in zip(files, firsts, strict=True) if fault]
    tallies = np.array([part.attrs["tally"] for part in parts.stores])[:, [Reason.MALFORMED, Reason.KEPT]]
    for path, fault in faults:
        malformed, kept = [file == path for file in files] @ tallies
        if malformed > max(kept, FEW_RECORDS) or not parts.tally[Reason.KEPT]:
            raise InputError(f"{fault}; {malformed:,} of its records cannot be used, and {kept:,} can", path)
    return faults[0][1] if faults else ""


def _check_result(
    settings: InputSettings, study: Study, covered: NDArray[np.bool_], dropped: dict[str, int]
) -> None:
    if not covered.any():
        cause = f"no SNP is left after filtering; dropped: {tally_in_words(dropped)}"
        raise InputError(". ".join([cause, *dropping_cautions(dropped, 0)]), listing(settings.genotypes))
    if not covered.all() and not settings.omega:
        empty = listing(np.array(study.populations)[~covered])
        cause = f"no kept SNP has data for {empty}, as Ω needs; see filters.exclude_populations"
        raise InputError(cause, listing(settings.genotypes))
