-- One row about the table.
SELECT count(*) AS trips, count(*) FILTER (finished) AS finished FROM $trips;
