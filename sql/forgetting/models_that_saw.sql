-- One row for each model that learnt from the object's trips.
SELECT model, count(*) AS trips FROM query_table($records) WHERE object_id = $object_id GROUP BY model ORDER BY model;
