"""The exact witness: closed forms and enumeration."""
