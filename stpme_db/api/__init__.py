"""The doors for Python: the CALLs as functions, the DB-API, the direct call and the report."""
