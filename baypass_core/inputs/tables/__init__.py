"""Text files and sheets: populations, covariates, positions and annotations."""
