# Times one task in bnlearn: Rscript bnlearn.R TASK TABLE.csv [ARGUMENT]
# Prints "started" once the table is read, and then one JSON object. Reading is not timed.
suppressMessages({ library(bnlearn); library(parallel) })
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[2], colClasses = "factor", check.names = FALSE, na.strings = "")
argument <- arguments[3]
pairs <- character()

tasks <- list(
  hc = function() for (run in seq_len(as.integer(argument))) hc(data),
  score = function() hc(data, score = argument),
  tabu = function() tabu(data),
  tan = function() bn.fit(tree.bayes(data, argument), data),
  folds = function() bn.cv(data, "hc", k = as.integer(argument)),
  em = function() structural.em(data),
  bootstrap = function() {
    found <- boot.strength(data, R = as.integer(argument), algorithm = "hc", cluster = cluster)
    pairs <<- sprintf('["%s","%s",%f]', found$from, found$to, found$strength)
  }
)
if (arguments[1] == "bootstrap") cluster <- makeForkCluster(detectCores())
cat("started\n")
seconds <- system.time(suppressWarnings(tasks[[arguments[1]]]()))[["elapsed"]]
if (arguments[1] == "bootstrap") stopCluster(cluster)
cat(sprintf('{"seconds":%f,"pairs":[%s]}\n', seconds, paste(pairs, collapse = ",")))
