# Rscript peers.R FOLDER EXPRESSION [PREPARATION]: prints the expression's best time, and its value.
# It may use the table d, its response y and its numeric columns x.
words <- commandArgs(trailingOnly = TRUE)
setwd(words[1])
fixest::setFixest_nthreads(0)
fixest::setFixest_notes(FALSE)
glmnet::glmnet.control(fdev = 0, devmax = 1)
if (file.exists("data.mtx")) {
  x <- as(Matrix::readMM("data.mtx"), "CsparseMatrix")
  y <- x[, 1]
  x <- x[, -1]
} else {
  d <- data.table::fread("data.csv", stringsAsFactors = TRUE, na.strings = "", data.table = FALSE)
  y <- d$y
  x <- as.matrix(d[startsWith(names(d), "x")])
}
if (length(words) > 2) invisible(eval(parse(text = words[3])))

times <- c()
while (sum(times) < if (length(times) < 3) 2 else 0.2) {
  start <- Sys.time()
  answer <- suppressMessages(suppressWarnings(eval(parse(text = words[2]))))
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
cat(min(times), format(answer, digits = 15))
