"""The models, each with its witnesses."""
