"""`Fit`, and the functions behind its answers."""
