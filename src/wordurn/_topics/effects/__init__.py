"""How metadata bears on the topics: formulas, regressions, clusters and wording."""
