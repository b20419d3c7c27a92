"""Parameters that move in blocks, by the gradient of their density given the counts."""
