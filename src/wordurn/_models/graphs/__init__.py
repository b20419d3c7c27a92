"""A model as a Bayesian network."""
