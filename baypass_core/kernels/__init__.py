"""Compiled code: arrays in, arrays out. It knows no path, store or config."""
