"""One file for each pair: what its data are, its closed forms, and its step of the PyMC twin."""
