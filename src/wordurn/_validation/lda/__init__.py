"""LDA's side of the suite."""
