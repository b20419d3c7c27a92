"""A corpus that Dask workers read and hold, a shard for each part of its source."""
