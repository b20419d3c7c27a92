"""What a fit says about new documents."""
