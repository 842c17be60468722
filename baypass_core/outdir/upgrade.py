"""Taking over an `outdir` that has no ledger: one of version 0.1.0, or a copy without its hidden folder."""

import re
from typing import Any

from baypass_core.outdir.folder import Folder, read_json
from baypass_core.outdir.ledger import Entry, survey

_IN_STORE = r"/((\w+/)?zarr\.json|\w+/c[.\d]*)"
_SUMMARIES = "lda_omega|beta_params|pi_xtx|pij|yij_pij|betai|betai_reg|contrast|Pdelta"
_FIGURES = r"omega|pca|confounding|xtx_against_bf|best_hits|genetic_offset|manhattan_(xtx|[a-z]+_\d+\w*)"
# What 0.1.0 wrote, by stage. Later versions list their results in provenance.json.
_FIRST_VERSION = {
    "counts": rf"counts\.zarr{_IN_STORE}",
    "fit": rf"fit\.zarr{_IN_STORE}",
    "joint_inclusion": rf"work/joint\.zarr{_IN_STORE}",
    "merge": rf"scan\.zarr{_IN_STORE}",
    "tables": r"scan\.tsv\.gz|omega\.tsv",
    "baypass_files": rf"baypass/(std_|aux_)?((summary_({_SUMMARIES})|mat_omega|DIC)\.out|covariate\.std)",
    "findings": rf"report\.html|(candidates|windows)\.tsv|figures/({_FIGURES})\.(png|pdf)",
    "finish": r"provenance\.json",
}


def _patterns(record: dict[str, Any]) -> dict[str, str]:
    """For each stage, a regular expression for the files of the run that left this record."""
    if "outputs" in record:
        return {
            stage: "|".join(re.escape(name) + _IN_STORE * name.endswith(".zarr") for name in names)
            for stage, names in record["outputs"].items()
        }
    offset = r"|genetic_offset\.tsv" if record["config"].get("future_covariates") else ""
    return _FIRST_VERSION | {"findings": _FIRST_VERSION["findings"] + offset}


def recognise_results(folder: Folder, entries: dict[str, Entry]) -> bool:
    """Fill the entries that the ledger lacks with the files that a scan wrote here, if one did."""
    finished = folder.root / "provenance.json"
    records = map(read_json, (finished, folder.plan_path, folder.work / "recipes/run.json"))
    record = next((record for record in records if {"inputs", "config"} <= set(record)), None)
    for stage, pattern in _patterns(record).items() if record else ():
        if stage not in entries or entries[stage].is_known:
            continue
        places = ("*", "*/*", "*.zarr/*/*", "work/*.zarr/**/*")
        found = (str(path.relative_to(folder.root)) for place in places for path in folder.root.glob(place))
        entries[stage].files = survey(folder.root, filter(re.compile(pattern).fullmatch, found), {})
        for name in entries[stage].files if finished.exists() else ():
            if (folder.root / name).stat().st_mtime > finished.stat().st_mtime:
                entries[stage].files[name] = {"sha256": "edited since"}
    return record is not None
