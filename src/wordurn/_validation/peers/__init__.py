"""Other packages' LDA, each as a sampler that the suite can call."""
