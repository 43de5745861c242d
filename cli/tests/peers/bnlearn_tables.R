# Prints what bnlearn finds in a BIF or NET file. Each variable takes three kinds of line: its name and its parents',
# the states of each of those, and its probabilities with the first of them varying fastest.
path <- commandArgs(trailingOnly = TRUE)[1]
read <- if (endsWith(path, ".net")) bnlearn::read.net else bnlearn::read.bif
for (node in read(path)) {
  writeLines(paste(c(node$node, node$parents), collapse = " "))
  for (states in dimnames(node$prob)) writeLines(paste(states, collapse = " "))
  writeLines(paste(sprintf("%.17g", node$prob), collapse = " "))
}
