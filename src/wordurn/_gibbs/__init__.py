"""The Gibbs witness: compiled collapsed samplers."""
