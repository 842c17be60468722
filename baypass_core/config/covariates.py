"""The entries of the keys `covariates` and `contrasts`."""

from typing import Annotated, Any

from pydantic import Discriminator, Field, Tag

from baypass_core.config.fields import Count, OneOrMore, Section

Headings = Annotated[OneOrMore[str], Field(min_length=1)]


class Ranks(Section):
    rank: Headings = Field(description="Columns to test by their ranks")


class Components(Section):
    pca: Headings = Field(description="Columns to test by their principal components")
    count: Count | None = Field(None, description="Components; by default enough for 90% of the variance")
    name: str = Field("PC", min_length=1, description="The components are called this and a number")


def _form(entry: Any) -> str:
    """Which form an entry is meant to have, so that a message speaks of that form alone."""
    if isinstance(entry, dict | Section):
        return "Ranks" if "rank" in dict(entry) else "Mapping"
    return "Heading"


Heading = Annotated[str, Tag("Heading")]
CovariateEntry = Annotated[
    Heading | Annotated[Ranks, Tag("Ranks")] | Annotated[Components, Tag("Mapping")], Discriminator(_form)
]
# By heading: the values of the group that is +1, and of the group that is −1.
Groups = Annotated[dict[str, tuple[Headings, Headings]], Field(min_length=1), Tag("Mapping")]
ContrastEntry = Annotated[
    Heading | Groups, Discriminator(lambda entry: "Mapping" if isinstance(entry, dict) else "Heading")
]


def headings_of(entry: str | Ranks | Components | dict[str, Any]) -> list[str]:
    """The headings and patterns that an entry names."""
    if isinstance(entry, Ranks | Components):
        return entry.rank if isinstance(entry, Ranks) else entry.pca
    return [entry] if isinstance(entry, str) else list(entry)


def is_pattern(heading: str) -> bool:
    return "*" in heading or "?" in heading
