"""How far a fit can be trusted, and how it was made."""
