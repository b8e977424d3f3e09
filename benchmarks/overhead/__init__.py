"""Measures what a product adds to a model's own time: `python -m benchmarks.overhead --help`."""
