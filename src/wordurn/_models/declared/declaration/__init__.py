"""A PyMC model as plain tensors: its rewrites, and the role of each variable."""
