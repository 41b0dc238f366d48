# Rscript peers.R FILE N_COLUMNS. Prints the seconds that glmnet's path took, then its last weights.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
numbers <- readBin(arguments[1], "double", file.size(arguments[1]) / 8)
table <- matrix(numbers, ncol = as.integer(arguments[2]), byrow = TRUE)
x <- table[, -(1:2)]
path <- function() {
  glmnet(x, table[, 1], "poisson", offset = log(table[, 2]), nlambda = 20, lambda.min.ratio = 0.05)
}
invisible(path())  # the first call loads code
time <- system.time(fit <- path())
cat(time[["elapsed"]], fit$beta[, 20])
