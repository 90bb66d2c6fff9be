# Times one of R's tools for families.py: Rscript families.R TOOL FILE ROWS COLUMNS
arguments <- commandArgs(TRUE)
rows <- as.integer(arguments[3])
columns <- as.integer(arguments[4])
input <- file(arguments[2], "rb")
numbers <- function(count) readBin(input, "double", count)
y <- numbers(rows)
if (arguments[1] == "glmnet") {
  starts <- numbers(columns + 1)
  x <- Matrix::sparseMatrix(i = numbers(starts[columns + 1]), p = starts, x = numbers(starts[columns + 1]),
                            dims = c(rows, columns), index1 = FALSE)
  glmnet::glmnet.control(fdev = 0, devmax = 1)
} else {
  x <- matrix(numbers(rows * columns), rows)
  cluster <- numbers(rows)
}

robust <- function(covariance) sqrt(diag(covariance(glm(y ~ x, poisson))))[2]
job <- switch(arguments[1],
  MASS = function() coef(MASS::glm.nb(y ~ x))[2],
  statmod = function() coef(glm(y ~ x, statmod::tweedie(1.5, 0)))[2],
  nnet = function() coef(nnet::multinom(factor(y) ~ x, trace = FALSE, maxit = 1000))[1, 2],
  betareg = function() coef(betareg::betareg(y ~ x))[2],
  sandwich_hc3 = function() robust(function(fit) sandwich::vcovHC(fit, "HC3")),
  sandwich_cluster = function() robust(function(fit) sandwich::vcovCL(fit, cluster, type = "HC0")),
  glmnet = function() deviance(glmnet::glmnet(x, y, "binomial", lambda.min.ratio = 0.01))[100]
)
best <- Inf
begun <- Sys.time()
for (run in 1:3) {
  if (difftime(Sys.time(), begun, units = "secs") < 10) best <- min(best, system.time(answer <- job())[["elapsed"]])
}
cat(best, format(answer, digits = 15))
