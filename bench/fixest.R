# Usage: Rscript fixest.R FILE FAMILY fit|read-and-fit. Prints the best time and the deviance.
words <- commandArgs(trailingOnly = TRUE)
data.table::setDTthreads(percent = 100)
fixest::setFixest_nthreads(0)

load <- function() data.table::fread(words[1], stringsAsFactors = TRUE)
table <- load()
absorbed <- names(Filter(is.factor, table))
slopes <- setdiff(names(table), c("y", absorbed))
model <- fixest::xpd(y ~ .[slopes] | .[absorbed])
best <- Inf
for (run in 1:3) {
  seconds <- system.time({
    if (words[3] == "read-and-fit") table <- load()
    fit <- fixest::feglm(model, table, family = words[2], notes = FALSE)
  })
  best <- min(best, seconds[["elapsed"]])
}
cat(best, format(deviance(fit), digits = 15))
