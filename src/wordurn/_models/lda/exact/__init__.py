"""LDA's exact witness, by enumeration."""
