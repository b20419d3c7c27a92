"""LDA whose topics have versions: each document's own, and those of groups and periods."""
