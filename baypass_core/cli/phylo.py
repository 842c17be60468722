"""`baypass-scan phylo`: how fast each site of a protein evolves."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from baypass_core.config.phylo import MIN_SWEEPS, Exchangeabilities, Gene, Method, Profiles, Sampler

DEFAULT = Method()
HELP = {name: field.description for name, field in (Method.model_fields | Gene.model_fields).items()}


def phylo(
    alignment: Annotated[Path, Argument(help=HELP["alignment"])],
    tree: Annotated[Path, Argument(help=HELP["tree"])],
    outdir: Annotated[Path, Option(help="Folder for the tables, the tree and the plot.")] = Path("phylo"),
    reference: Annotated[str | None, Option(help=HELP["reference"])] = None,
    model: Annotated[Exchangeabilities, Option(case_sensitive=False, help=HELP["model"])] = DEFAULT.model,
    profiles: Annotated[Profiles, Option(case_sensitive=False, help=HELP["profiles"])] = DEFAULT.profiles,
    sampler: Annotated[Sampler, Option(case_sensitive=False, help=HELP["sampler"])] = DEFAULT.sampler,
    max_sweeps: Annotated[int, Option(min=MIN_SWEEPS, help=HELP["max_sweeps"])] = DEFAULT.max_sweeps,
    seed: Annotated[int, Option(min=0, help="Seed of the random numbers.")] = 1,
    threads: Annotated[
        int | None, Option(min=1, help="Chains run at once.", show_default="all cores")
    ] = None,
) -> None:
    """Estimate how conserved each site of a protein is, from an alignment and its tree."""
    from baypass_core.phylo.analysis import analyse

    gene = Gene(alignment=alignment, tree=tree, reference=reference)
    method = Method(model=model, profiles=profiles, sampler=sampler, max_sweeps=max_sweeps)
    analyse(gene, method, outdir, seed=seed, threads=threads, say=typer.echo)
