"""The compiled part of the protein sampler: arrays in, arrays out."""
