"""The plain data that a fit's report page shows."""
