"""Generated patients whose truth is known, for demos, sample data, tests and benchmarks."""
