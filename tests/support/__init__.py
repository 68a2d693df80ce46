"""Real servers and processes for the tests, the chaos rig and the benchmarks."""
