"""From statistics to p-values and q-values, by comparison with simulated null SNPs."""
