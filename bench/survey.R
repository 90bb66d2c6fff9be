# Usage: Rscript survey.R ROWS TARGETS TOLERANCE. For each method, prints its name, its time and the
# effective size of its weights.
suppressMessages(library(survey))
words <- commandArgs(trailingOnly = TRUE)
rows <- data.table::fread(words[1], stringsAsFactors = TRUE, data.table = FALSE)
targets <- data.table::fread(words[2], data.table = FALSE)
tolerance <- as.numeric(words[3])

design <- svydesign(ids = ~1, weights = ~base, data = rows)
factors <- unique(targets$variable)
formulas <- lapply(factors, reformulate)
margins <- lapply(factors, function(name) {
  own <- targets[targets$variable == name, ]
  setNames(data.frame(own$level, own$target), c(name, "Freq"))
})
totals <- c(sum(margins[[1]]$Freq), unlist(lapply(margins, function(margin) margin$Freq[-1])))

methods <- list(
  rake = function() rake(design, formulas, margins, control = list(maxit = 1000, epsilon = tolerance)),
  calibrate = function() calibrate(design, reformulate(factors), totals, calfun = "raking", epsilon = tolerance)
)
for (name in names(methods)) {
  seconds <- system.time(w <- weights(methods[[name]]()))[["elapsed"]]
  cat(name, seconds, format(sum(w)^2 / sum(w^2), digits = 15), "\n")
}
