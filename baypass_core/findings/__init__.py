"""From p-values to loci, genes and regions, with leave-one-out, Fst and genetic offset."""
