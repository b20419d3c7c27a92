"""The PyMC witness: each model written as its generative process."""
