-- Drop the fixes after `$as_of`, and the trips that are known to be over by then. A table of trips tells that by its
-- column `finished`, or else by going on for ten minutes more without them.
DELETE FROM fixes
WHERE (object_id, trip_key) IN (
    SELECT (object_id, trip_key)
    FROM log_fixes
    WHERE $says_finished OR ($is_trip_a_row AND EXISTS (FROM log_fixes WHERE ts > $as_of + 600e6))
    GROUP BY object_id, trip_key
    HAVING max(ts) <= $as_of AND arg_max(rule, ts) = stpme_rule('trip_id')
);

DELETE FROM fixes WHERE rowid IN (SELECT row FROM timed_fixes WHERE ts > $as_of);
