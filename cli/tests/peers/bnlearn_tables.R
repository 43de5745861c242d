# Prints what bnlearn finds in a BIF file. Each variable takes three kinds of line: its name and its parents',
# the states of each of those, and its probabilities with the first of them varying fastest.
for (node in bnlearn::read.bif(commandArgs(trailingOnly = TRUE)[1])) {
  writeLines(paste(c(node$node, node$parents), collapse = " "))
  for (states in dimnames(node$prob)) writeLines(paste(states, collapse = " "))
  writeLines(paste(sprintf("%.17g", node$prob), collapse = " "))
}
