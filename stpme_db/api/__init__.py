"""The Python interfaces: the CALLs as functions, the DB-API, the direct call and the report."""
