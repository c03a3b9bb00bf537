"""How the functions get into DuckDB. Imports point one way: registration → functions/ → calls → session → catalog."""
