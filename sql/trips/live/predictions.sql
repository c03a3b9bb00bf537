-- One row for each likely destination of each row of `to_predict`. Its cause, if it has one, is the problem.
CREATE TEMP TABLE predictions AS
SELECT * EXCLUDE (cause) REPLACE (coalesce(cause, problem) AS problem)
FROM predict_destination_batch('to_predict', k := getvariable('k'), model := getvariable('model'));
