"""The command. It holds no statistics."""
