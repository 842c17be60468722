"""A run's output folder: where things are in it, which files are the run's own, and its lock."""
