"""LDA's moves, and their tuned kernels."""
