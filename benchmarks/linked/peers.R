# Rscript peers.R PEER FREQUENCIES COVARIATES K...
# Both files have a row for each population. Prints a line of p-values for each K.
arguments <- commandArgs(TRUE)
read_matrix <- function(path) do.call(rbind, lapply(strsplit(readLines(path), " "), as.numeric))
Y <- read_matrix(arguments[2])
X <- read_matrix(arguments[3])

# Each covariate has a fit of its own, since a decoy in the same regression would take its cause's signal.
lfmm2_p <- function(x, K) as.vector(LEA::lfmm2.test(LEA::lfmm2(Y, x, K), Y, x)$pvalues)

for (K in as.integer(arguments[-(1:3)])) {
  p <- switch(arguments[1],
    pcadapt = pcadapt::pcadapt(pcadapt::read.pcadapt(Y, type = "pool"), K = K)$pvalues,
    LFMM2 = apply(X, 2, lfmm2_p, K)
  )
  cat(p, "\n")
}
