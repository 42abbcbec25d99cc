"""Measures turnpost through the interfaces that its users call. See `python -m benchmarks -h`."""
