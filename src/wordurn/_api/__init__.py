"""The model classes, which call the witnesses."""
