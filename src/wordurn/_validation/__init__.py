"""Comparisons, calibration and verdicts."""
