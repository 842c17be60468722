"""A run's settings, and messages that say where in the config one is wrong."""

import json
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import AfterValidator, ConfigDict, Field, ValidationError, model_validator

from baypass_core.errors import InputError
from baypass_core.inputs.settings import InputSettings, OneOrMore, Section
from baypass_core.model.parameters import BETA_RANGE, INCLUSION_PRIOR
from baypass_core.phylo.settings import PhyloSettings
from baypass_core.summary.settings import SummarySettings


def _increasing(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] >= pair[1]:
        raise ValueError("the lower limit must come first")
    return pair


Positive = Annotated[float, Field(gt=0, le=1e6)]
Interval = Annotated[tuple[float, float], AfterValidator(_increasing)]
# These end up in job scripts.
SiteName = Annotated[str, Field(pattern=r"^\w[\w.,:@+-]*$")]


class Slurm(Section):
    """What a site may require of every job."""

    account: SiteName | None = Field(None, description="The account that jobs are charged to")
    partition: SiteName | None = Field(None, description="The partition that jobs go to")
    gpu_partition: SiteName | None = Field(None, description="The partition for chunks, with device: cuda")


class Dask(Section):
    """Where Dask's workers come from."""

    cluster: Literal["local", "slurm"] | None = Field(None, description="Where to start workers")
    scheduler: str | None = Field(None, description="Address of a running scheduler, to use instead")
    workers: int | None = Field(None, ge=1, le=10_000, description="Workers to start")
    threads: int | None = Field(None, ge=1, le=1024, description="Threads for each chunk")
    interface: SiteName | None = Field(None, description="The network between SLURM nodes, such as ib0")

    @model_validator(mode="after")
    def _nothing_ignored(self) -> Self:
        if self.scheduler and (self.cluster or self.workers):
            raise ValueError("a running scheduler has its own workers, so leave out cluster and workers")
        if self.interface and self.cluster != "slurm":
            raise ValueError("interface needs cluster: slurm")
        return self


class Config(SummarySettings, InputSettings):
    """The settings of a genome scan."""

    model_config = ConfigDict(allow_inf_nan=False)

    models: OneOrMore[Literal["std", "aux"]] = Field([], description="Further models to fit")
    pi_prior: tuple[Positive, Positive] | None = Field(None, description="a and b; if given, not estimated")
    rho: int = Field(1, ge=1, le=10**6, description="Degrees of freedom of Ω's Wishart prior")
    diagonal_omega: bool = Field(False, description="Populations drift independently (Nicholson's model)")
    beta_range: Interval = Field(BETA_RANGE, description="Limits of β's uniform prior")
    inclusion_prior: tuple[Positive, Positive] = Field(INCLUSION_PRIOR, description="Beta prior of AUX's P")
    joint_aux: bool = Field(False, description="Fit all covariates together under AUX")
    ising: float = Field(0, ge=0, le=20, description="b: AUX weighs each pair of agreeing neighbours by e^b")
    extras: OneOrMore[Literal["correlations", "pool_counts", "deviance"]] = Field(
        [], description="Further arrays for scan.zarr"
    )
    baypass_files: Literal["none", "summaries", "all"] = Field(
        "summaries", description="What to write in BayPass's layouts; all adds the per-population file"
    )

    seed: int = Field(1, ge=0, lt=2**63, description="The same seed gives the same digits")
    effort: float = Field(1, ge=0.25, le=1000, description="4 halves the Monte Carlo errors")
    max_sweeps: int = Field(200_000, ge=100, description="The first pass fails if it needs more")
    sampler: Literal["fast", "paper"] = Field("fast", description="paper is a slow second opinion")
    paper_algorithm: int = Field(1, ge=1, le=2, description="Which of the paper's two updates of α* to use")
    device: Literal["cpu", "cuda"] = Field("cpu", description="Where the chunks are scanned")

    outdir: Path = Field(Path("results"), description="Folder for the results")
    chunk_size: int | None = Field(None, ge=1, description="SNPs in a job; by default a few minutes' worth")
    slurm: Slurm = Slurm.model_validate({})
    dask: Dask | None = None
    phylo: PhyloSettings | None = None

    @model_validator(mode="after")
    def _nothing_ignored(self) -> Self:
        for keys, idle, why in self._idle_keys():
            for key in keys.split() if idle else ():
                if getattr(self, key) != type(self).model_fields[key].default:
                    raise _IdleKey(key, why)
        return self

    def _idle_keys(self) -> Iterator[tuple[str, Any, str]]:
        """Keys, a condition under which they would do nothing or contradict another, and the reason."""
        paper, all_given = self.sampler == "paper", self.omega and self.pi_prior
        yield "models beta_range", not self.covariates, "needs covariates"
        yield "inclusion_prior joint_aux ising", "aux" not in self.models, "needs aux among models"
        yield "joint_aux", len(self.covariates) < 2, "needs at least two covariates"
        yield "ising", self.joint_aux, "takes one covariate at a time, so it cannot go with joint_aux"
        yield "rho diagonal_omega", self.omega, "shapes the estimate of Ω, but omega is given"
        yield "max_sweeps", all_given, "limits the first pass, but omega and pi_prior are both given"
        yield "fit_snps", all_given and not self.joint_aux, "does nothing when omega and pi_prior are given"
        yield "slurm", self.slurm.gpu_partition and self.device != "cuda", "gpu_partition needs device: cuda"
        yield "paper_algorithm", not paper, "needs sampler: paper"
        yield "fit_snps chunk_size device", paper, "cannot go with sampler: paper, one CPU job over all SNPs"

    @property
    def needed_extras(self) -> list[str]:
        """What is asked for, and what BayPass's files have columns for."""
        return sorted({*self.extras, *(["correlations"] if self.baypass_files != "none" else [])})


class _IdleKey(ValueError):
    def __init__(self, key: str, why: str) -> None:
        super().__init__(why)
        self.key = key


def load_config(path: Path) -> Config:
    config = parse_config(read_settings(path), [path])
    for file in _paths(config.model_dump(exclude={"outdir"})):
        if not file.exists() and (path.parent / file).exists():
            cause = f"is not in the working directory, where relative paths start. Run from {path.parent}"
            raise InputError(cause, file)
    return config


def _paths(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _paths(inner)


def read_settings(path: Path) -> dict[str, Any]:
    """A config file's content, not yet checked."""
    try:
        settings = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", path) from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise InputError(f"this is not valid YAML: {error.problem}", path, line) from error
    except yaml.YAMLError as error:
        raise InputError("the file is not UTF-8 text; save it as UTF-8", path) from error
    if not isinstance(settings, dict):
        raise InputError("a config is a list of lines like `genotypes: counts.txt`", path)
    return settings


def parse_config(settings: Mapping[str, Any], files: Sequence[Path] = ()) -> Config:
    """Check settings. `files` are where they were written, the last one counting most."""
    places = {key: (path, line) for path in files for key, line in _key_lines(path).items()}
    try:
        return Config.model_validate(_with_homes(settings))
    except ValidationError as error:
        # A misspelt key is the cause of the missing one.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        cause = fault.get("ctx", {}).get("error")
        location = (cause.key,) if isinstance(cause, _IdleKey) else fault["loc"]
        # Pydantic adds list indices and the names of types.
        keys = tuple(str(key) for key in location if key in _known_keys() or key == location[-1])
        written = [keys[:length] for length in range(len(keys), 0, -1) if keys[:length] in places]
        path, line = places[written[0]] if written else (None, None)
        raise InputError(_explained(fault, keys, cause), path or "the config", line) from None


def _explained(fault: Any, keys: tuple[str, ...], cause: Exception | None) -> str:
    if fault["type"] == "extra_forbidden":
        fields = Config.model_fields.items()
        for section in (
            name for name, field in fields if keys[-1] in getattr(field.annotation, "model_fields", ())
        ):
            return f"unknown key {'.'.join(keys)}; it belongs under {section}"
        alike = [key for key in get_close_matches(keys[-1].lower(), _known_keys()) if key != keys[-1]]
        return f"unknown key {'.'.join(keys)}" + (f"; did you mean {alike[0]}?" if alike else "")
    name = ".".join(key for key in keys if key in _known_keys())
    if fault["type"] == "missing":
        return f"{name} is missing" if keys[-1] in _known_keys() else f"{name} needs two values"
    return f"{name}: {cause}" if cause else f"{name}: {fault['msg'].lower()}, not {fault['input']!r}"


def _known_keys() -> set[str]:
    schema = Config.model_json_schema()
    return {key for model in (schema, *schema["$defs"].values()) for key in model.get("properties", ())}


def _with_homes(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _with_homes(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_with_homes(inner) for inner in value]
    return str(Path(value).expanduser()) if isinstance(value, str) and value.startswith("~/") else value


def _key_lines(path: Path) -> dict[tuple[str, ...], int]:
    """The line of every key. YAML would silently let the second of two equal keys win."""
    lines: dict[tuple[str, ...], int] = {}

    def visit(node: yaml.Node | None, parents: tuple[str, ...]) -> None:
        for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
            keys, line = (*parents, str(key.value)), key.start_mark.line + 1
            if keys in lines:
                raise InputError(f"{'.'.join(keys)} is already set on line {lines[keys]}", path, line)
            lines[keys] = line
            visit(value, keys)

    visit(yaml.compose(path.read_bytes()), ())
    return lines


if __name__ == "__main__":
    print(json.dumps(Config.model_json_schema(), indent=2, ensure_ascii=False))
