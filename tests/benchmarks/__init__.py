"""Run `python -m tests.benchmarks --help`."""
