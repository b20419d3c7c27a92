"""A run as named variables with named axes, under the same topic numbers in every draw."""
