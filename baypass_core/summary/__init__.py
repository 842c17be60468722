"""Genome-wide steps from statistics to findings."""
