"""The witnesses of any model that is declared in PyMC."""
