"""What a report says of a run besides its verdicts: the model, the data and a script."""
