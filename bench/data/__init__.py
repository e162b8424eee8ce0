"""The vectors that the benchmarks use, and their exact nearest neighbours."""
