"""Tables of topics, terms and documents."""
