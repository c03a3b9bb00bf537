"""A generated city, and the tour that `stpme demo` gives of it."""
