"""Closed forms of the conjugate families."""
