"""The checks of LDA whose topics have versions."""
