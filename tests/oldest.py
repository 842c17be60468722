"""Install the package with every dependency at its lower bound, and scan the example: `make oldest`."""

import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
# Their versions follow from those of pydantic, polars and numba.
COMPANIONS = {"pydantic-core", "polars-runtime-32", "llvmlite"}


def pins():
    """The lower bounds, and the tested versions of all else, so that a new release changes nothing."""
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    bounds = dict(re.match(r"([\w-]+)>=([\d.]+)", line).groups() for line in project["dependencies"])
    tested = (REPOSITORY / "constraints.txt").read_text().splitlines()
    others = [line for line in tested if line.split("==")[0] not in {*bounds, *COMPANIONS}]
    return [*(f"{name}=={version}" for name, version in bounds.items()), *others]


def main(folder):
    def call(*command):
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        subprocess.run(command, cwd=folder, env=env, check=True)

    (folder / "pins.txt").write_text("\n".join(pins()))
    call(sys.executable, "-m", "venv", "venv")
    call("venv/bin/pip", "install", "--quiet", "--no-compile", "--constraint=pins.txt", REPOSITORY)
    call("venv/bin/baypass-scan", "init")
    call("venv/bin/baypass-scan", "run", "config.yaml", "--profile", "dask")
    assert (folder / "results/report.html").exists()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
