"""The Django app that the benchmarks run."""
