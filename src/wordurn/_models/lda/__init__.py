"""Latent Dirichlet allocation: the model, its priors and starts, and its witnesses."""
