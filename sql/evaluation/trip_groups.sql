-- One row for each trip of the source, with its value of the column to group by, as text. A trip that the source
-- repeats with different values takes the least.
CREATE TEMP TABLE trip_groups AS
SELECT
    stpme_clean_trip($clock, traj).fingerprint AS fingerprint,
    trip_id::VARCHAR AS trip_id,
    nullif(object_id::VARCHAR, '') AS object_id,
    min($group_column::VARCHAR) AS group_value
FROM (FROM source UNION ALL BY NAME SELECT NULL AS trip_id, NULL AS object_id WHERE false)
WHERE $group_by IS NOT NULL
GROUP BY 1, 2, 3;
