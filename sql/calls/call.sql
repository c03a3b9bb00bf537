-- One CALL: pass the source's rows to the procedure, run it, and unpack the rows it returns. There is one run for
-- each of DuckDB's threads, and all but one of them return NULL at once: see Call.run.
WITH staged AS MATERIALIZED (
    SELECT count(stpme_stage_rows($call, stpme_row)) AS rows FROM $source AS stpme_row
)
SELECT unnest(from_json(greatest($runs), '$columns'), max_depth := 2);
