"""Conjugate models. `pairs/` holds one short file for each prior and likelihood."""
