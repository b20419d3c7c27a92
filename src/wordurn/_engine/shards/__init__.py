"""The partially collapsed sampler, on tokens and assignments that stay on Dask workers."""
