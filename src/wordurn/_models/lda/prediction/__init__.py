"""Samplers for new documents, under topics that a fit holds fixed."""
