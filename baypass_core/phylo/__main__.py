"""The workflow's job for one gene: `python -m baypass_core.phylo JSON OUTDIR THREADS`."""

import json
import sys
from functools import partial
from pathlib import Path

from pydantic import BaseModel, NonNegativeInt, ValidationError

from baypass_core.config.phylo import PhyloSettings
from baypass_core.errors import UserError


class GeneConfig(BaseModel):
    """The part of the config that one gene's results depend on."""

    phylo: PhyloSettings
    seed: NonNegativeInt = 1


def main(config: str, outdir: str, threads: str) -> None:
    """Check the JSON `config` of one gene, and analyse that gene into `outdir`."""
    try:
        settings = GeneConfig(**json.loads(config))
    except ValidationError as error:
        causes = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise UserError(f"in the config, {'; '.join(causes)}") from None

    from baypass_core.phylo.analysis import analyse

    (gene,) = settings.phylo.genes.values()
    analyse(
        gene,
        settings.phylo,
        Path(outdir),
        seed=settings.seed,
        threads=int(threads),
        say=partial(print, flush=True),
    )


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except UserError as error:
        sys.exit(f"Error: {error}")
