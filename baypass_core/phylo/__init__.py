"""Conjugate Gibbs sampling of protein evolution on a fixed tree."""
