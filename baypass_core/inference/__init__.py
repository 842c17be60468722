"""The scan of SNPs given Ω: chains, Bayes factors, score tests and the AUX model."""
