"""Tests of what the index must survive. --long runs more rounds of each."""
