"""The exact posterior of a PyMC model, worked out from PyMC's own log-density.

Nothing here knows how `collapse` reads a model, so the two can check each other.
"""
