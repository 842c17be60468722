"""The zarr stores of counts and results, and what later steps read from them."""
