"""What printing a collapsed model shows."""
