# Rscript peers.R TASK FILE N_COLUMNS. Prints the seconds that the work took, then its result.
arguments <- commandArgs(trailingOnly = TRUE)
numbers <- readBin(arguments[2], "double", file.size(arguments[2]) / 8)
table <- matrix(numbers, ncol = as.integer(arguments[3]), byrow = TRUE)

if (arguments[1] == "step") {
  data <- data.frame(y = table[, 1], table[, -1])
  # This charge for a parameter makes `step` a likelihood-ratio test at 0.05.
  time <- system.time(fit <- step(glm(y ~ ., binomial, data), k = qchisq(0.95, 1), trace = 0))
  result <- as.integer(sub("X", "", names(coef(fit))[-1])) - 1
} else {
  suppressMessages(library(glmnet))
  x <- table[, -(1:2)]
  path <- function() {
    glmnet(x, table[, 1], "poisson", offset = log(table[, 2]), nlambda = 20, lambda.min.ratio = 0.05)
  }
  path()  # the first call loads code
  time <- system.time(fit <- path())
  result <- fit$beta[, 20]
}
cat(time[["elapsed"]], result)
