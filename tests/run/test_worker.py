"""The process that a local run's jobs share."""

import json
from subprocess import CalledProcessError

import psutil
import pytest

from baypass_core.run.worker import Worker
from tests.run import studies


def job(name):
    return name, json.dumps({"outdir": "results", "log": f"results/logs/{name}.log"})


def test_jobs_share_a_process_until_one_fails_and_each_has_its_own_log(copy):
    studies.plan()
    worker, before = Worker(), set(psutil.Process().children())
    assert not worker.takes(*job("merge"))
    worker.start(cores=2)
    (process,) = set(psutil.Process().children()) - before
    assert worker.takes(*job("merge"))
    assert worker.takes(*job("counts"))
    assert not worker.takes(*job("tables"))
    assert set(psutil.Process().children()) - before == {process}
    assert (copy / "results/logs/counts.log").read_text() == "Imported 599 SNPs; dropped 1 monomorphic\n"

    (copy / "results/fit.zarr/zarr.json").unlink()
    with pytest.raises(CalledProcessError):
        worker.takes(*job("merge"))
    assert (
        (copy / "results/logs/merge.log").read_text().startswith("Error: results/fit.zarr is not a finished")
    )
    assert not worker.takes(*job("counts"))
