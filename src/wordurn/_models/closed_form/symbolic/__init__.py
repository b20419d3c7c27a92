"""A log-density as a formula in its unknowns. Its form is proved, and never guessed from values."""
