"""LDA on a corpus that Dask workers hold: its sampler, its fit and what the workers reduce."""
