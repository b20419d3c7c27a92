"""Metadata as groups and as the columns of a regression. Nothing here runs a formula as code."""
