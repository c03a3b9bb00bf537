-- One row for each id that starts a range of objects with about `$size` fixes, judged by one fix in `$every`.
SELECT DISTINCT object_id
FROM (SELECT object_id FROM fixes WHERE problem IS NULL AND hash(ts, lon) % $every::UBIGINT = 0)
QUALIFY row_number() OVER (ORDER BY object_id) % ($size // $every) = 0
ORDER BY object_id;
