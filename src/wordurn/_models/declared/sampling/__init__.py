"""Run a declared model through the driver, and draw its variables from the trace."""
