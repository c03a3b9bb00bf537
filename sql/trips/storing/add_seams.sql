-- Store a batch of seams.
INSERT INTO stpme_seams
SELECT $table, object_id, trip_key, ts, coalesce(reach_from, '-infinity'), coalesce(reach_to, 'infinity') FROM new_seams;
