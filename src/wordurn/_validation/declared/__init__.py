"""The witnesses of any model that is declared in PyMC."""

from wordurn._validation.declared.enumeration import enumerate_states
from wordurn._validation.declared.evaluation import Declared

__all__ = ["Declared", "enumerate_states"]
