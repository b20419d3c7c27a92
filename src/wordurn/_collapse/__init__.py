"""Collapsed samplers derived from PyMC models."""
