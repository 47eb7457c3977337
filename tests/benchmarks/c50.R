# C5.0 on the folds that accuracy.py uses, printed as the peer-accuracy.csv that it reads.
#   Rscript tests/benchmarks/c50.R FOLDER SEEDS > peer-accuracy.csv
# Needs the R package C50, and python3 with NumPy for the folds.
library(C50)
arguments <- commandArgs(trailingOnly = TRUE)

folds <- function(rows, seed) {
  code <- sprintf("import numpy; print(*numpy.random.RandomState(%d).permutation(%d) %% 5)", seed, rows)
  scan(text = system2("python3", c("-c", shQuote(code)), stdout = TRUE), quiet = TRUE)
}

cat("set,learner,accuracy,leaves\n")
for (path in Sys.glob(file.path(arguments[1], "*.csv"))) {
  table <- read.csv(path, stringsAsFactors = TRUE, na.strings = c("", "?"))
  table[] <- lapply(table, function(column) if (is.logical(column)) factor(column) else column)
  y <- factor(table[[ncol(table)]])
  x <- table[-ncol(table)]
  right <- c()
  leaves <- c()
  for (seed in seq_len(as.integer(arguments[2])) - 1) {
    fold <- folds(nrow(table), seed)
    for (k in 0:4) {
      tree <- C5.0(x[fold != k, ], y[fold != k])
      right <- c(right, predict(tree, x[fold == k, ]) == y[fold == k])
      leaves <- c(leaves, tree$size)
    }
  }
  cat(sub("\\.csv$", "", basename(path)), "c5.0", 100 * mean(right), mean(leaves), sep = ",")
  cat("\n")
}
