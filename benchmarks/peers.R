# Rscript peers.R FILE N_COLUMNS WORK N_PENALTIES. The table has the event, the days, each row's fold, and the terms.
# Prints the seconds that glmnet took, then the last weights of a path or the held-out scores of nested folds.
suppressMessages({library(glmnet); library(survival)})
arguments <- commandArgs(trailingOnly = TRUE)
numbers <- readBin(arguments[1], "double", file.size(arguments[1]) / 8)
table <- matrix(numbers, ncol = as.integer(arguments[2]), byrow = TRUE)
n <- as.integer(arguments[4])
ratio <- 0.05 ^ ((n - 1) / 19)
event <- table[, 1]
days <- table[, 2]
fold <- table[, 3]
x <- table[, -(1:3)]
if (mean(x != 0) < 0.15) x <- as(x, "CsparseMatrix")

path <- function() {
  beta <- glmnet(x, event, "poisson", offset = log(days), nlambda = n, lambda.min.ratio = ratio)$beta
  beta[, ncol(beta)]
}
tuned <- function(rows) {
  fit <- if (arguments[3] == "cox") {
    cv.glmnet(x[rows, ], Surv(days[rows], event[rows]), family = "cox", nfolds = 5, nlambda = n, lambda.min.ratio = ratio)
  } else {
    cv.glmnet(x[rows, ], event[rows], family = "poisson", offset = log(days[rows]), nfolds = 5, nlambda = n, lambda.min.ratio = ratio)
  }
  tail(as.vector(coef(fit, s = "lambda.min")), ncol(x))
}
nested <- function() {
  set.seed(1)
  tuned(fold >= 0)
  scores <- numeric(length(fold))
  for (k in unique(fold)) scores[fold == k] <- as.vector(x[fold == k, ] %*% tuned(fold != k))
  scores
}
invisible(path())  # the first call loads code
times <- sapply(seq(if (arguments[3] == "path") 3 else 1), function(turn) {
  system.time(result <<- if (arguments[3] == "path") path() else nested())[["elapsed"]]
})
cat(min(times), result)
