"""Readers of the users' files, all yielding blocks of counts, and the filters on them."""
