"""What studies do to their texts before modelling, each on request."""
