-- One row for each sequence made by synthesis (Alg. 3), under the trip that it was made from.
CREATE TABLE stpme_synthesized AS FROM stpme_sequences LIMIT 0;
COMMENT ON TABLE stpme_synthesized IS 'One row for each sequence made by synthesis; columns as in stpme_sequences.';

INSERT INTO stpme_synthesized BY NAME
SELECT $model AS model, * EXCLUDE (trip, sign) FROM synthesized;
