"""A generated city, for `stpme demo`, the tests and the benchmarks."""
