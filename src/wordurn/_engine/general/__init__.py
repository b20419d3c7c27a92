"""Collapsed Gibbs sampling for any network of Dirichlet tables and categorical variables."""
