"""The rules by which sites are kept or dropped."""
