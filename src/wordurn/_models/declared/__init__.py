"""Derive a collapsed Gibbs sampler from a PyMC model."""
