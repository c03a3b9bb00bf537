-- One row about the test trips: the median seconds between fixes, the median duration, and the seconds that all the
-- trips, and all their fixes, spend on a live board. The first median is taken from counts, to bound its memory.
WITH steps AS (
    SELECT seconds, sum(count(*)) OVER (ORDER BY seconds) AS up_to, sum(count(*)) OVER () / 2 AS half
    FROM (
        SELECT round(epoch(unnest(traj[2:]).ts) - epoch(unnest(traj[:-2]).ts), 3) AS seconds FROM test_trips
    )
    GROUP BY seconds
),
usual AS (
    SELECT (min(seconds) FILTER (up_to >= half) + min(seconds) FILTER (up_to > half)) / 2 AS interval_s FROM steps
)
SELECT
    any_value(interval_s) AS interval_s,
    median(duration_s) AS typical_s,
    sum(duration_s + interval_s) AS trip_seconds,
    sum(fixes * (duration_s / 2 + interval_s)) AS fix_seconds
FROM (SELECT epoch(traj[-1].ts) - epoch(traj[1].ts) AS duration_s, len(traj) AS fixes FROM test_trips), usual;
