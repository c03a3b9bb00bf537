"""From the text that a client sends to SQL that DuckDB may run. `plans` takes it through the other modules."""
