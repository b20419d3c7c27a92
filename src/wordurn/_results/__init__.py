"""Retained draws: alignment, summaries and files."""
