"""Benchmarks of the extension beside pgvector: python -m bench --help."""

import os

# OpenBLAS's threads spin after each product, and would take a core from the server being timed.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
