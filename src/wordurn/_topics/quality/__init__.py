"""Scores for the quality of topics."""
