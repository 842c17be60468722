"""Simulated genomes with linkage and known selected sites, and scans of them scored by loci."""
