# Times bnlearn, and prints one JSON object: Rscript bnlearn.R hc|bootstrap|em TABLE.csv COUNT
suppressMessages({ library(bnlearn); library(parallel) })
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[2], colClasses = "factor", check.names = FALSE, na.strings = "")
count <- as.integer(arguments[3])
elapsed <- function(work) system.time(suppressWarnings(work))[["elapsed"]]
pairs <- character()

if (arguments[1] == "hc") {
  seconds <- elapsed(for (run in seq_len(count)) hc(data))
} else if (arguments[1] == "bootstrap") {
  cluster <- makeForkCluster(detectCores())
  seconds <- elapsed(found <- boot.strength(data, R = count, algorithm = "hc", cluster = cluster))
  stopCluster(cluster)
  pairs <- sprintf('["%s","%s",%f]', found$from, found$to, found$strength)
} else {
  # The caller stops it once it has taken long enough.
  cat("started\n")
  seconds <- elapsed(structural.em(data))
}
cat(sprintf('{"seconds":%f,"pairs":[%s]}\n', seconds, paste(pairs, collapse = ",")))
