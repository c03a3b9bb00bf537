"""What is stored and how it is counted: one table or macro a file, named after what it makes."""
