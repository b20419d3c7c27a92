"""Argument checks, random streams, errors and the data that the layers exchange."""
