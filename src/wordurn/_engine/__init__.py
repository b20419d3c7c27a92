"""The Gibbs witness: states, the moves that advance them, one driver, and what it keeps."""
