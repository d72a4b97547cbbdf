"""The race between harnesses, and the parts of it that other benchmarks measure with."""
