"""Findings in which one covariate has more hits than the table has room for, and another three weaker."""

import numpy as np
import pytest

from baypass_core.report import excerpt
from tests.report.study import drawn, write_drawn_findings

CONTIGS = ["chr1", "chr10", "NC_052499.1", "NC_052500.1"]
FLOOD, ROOM = 120, 150
TIED = [502, 1_502, 2_502]


def write_crowded(folder):
    arrays = drawn(4_000, 8, 2, np.random.default_rng(1))
    arrays["bf_db"][: 33 * FLOOD : 33, 0] = 200 + np.arange(FLOOD)
    arrays["sample_maf"][: 33 * FLOOD : 33] = 0.4  # a rare allele cannot have such evidence
    arrays["bf_db"][[1_001, 2_002, 3_003], 1] = 90
    arrays["beta"][1_001, 1] = -0.2
    arrays["cline"] = arrays["beta"].copy()
    # These have the smallest p that there is, and their XtX is in the opposite order to their rows.
    arrays["xtx"][TIED] = 1e5 * np.arange(1, 4)
    genes = {"sox1": 100_101, "sox10": 3_301, "sox14": 16_501}
    (folder / "genes.bed").write_text(
        "".join(f"chr10\t{at - 1}\t{at}\t{name}\n" for name, at in genes.items())
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(excerpt, "LISTED_SNPS", ROOM)
        write_drawn_findings(folder, arrays, CONTIGS, annotation=folder / "genes.bed")
