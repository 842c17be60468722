"""The first pass, the scan, Bayes factors and chain diagnostics."""
