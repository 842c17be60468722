"""The first pass: Ω, the prior of π, patterns of selection, and groups of contigs with their own Ω."""
