"""From the user's files to a checked study and counts.zarr."""
