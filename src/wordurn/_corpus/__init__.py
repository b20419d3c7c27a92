"""Flat token arrays, readers and tokenising."""
