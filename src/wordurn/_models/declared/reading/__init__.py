"""Read a declaration into the network and the tape that the general kernel sweeps."""
