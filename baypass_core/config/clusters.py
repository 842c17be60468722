"""The config keys that say where jobs run."""

from typing import Literal, Self

from pydantic import Field, model_validator

from baypass_core.config.fields import Section, SiteName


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
