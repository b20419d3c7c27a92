"""From the formula of a log-density to distributions."""
