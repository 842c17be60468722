"""A run from its config to its results. Start with the table in `stages.py`."""
