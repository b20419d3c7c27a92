"""Each chain's search for a good mode to start from. It is approximate; sampling stays exact."""
