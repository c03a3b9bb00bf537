-- One row for each of the latest trips, up to $most_fixes in all, if stpme_plus compares trips under way with them.
CREATE TABLE stpme_remembered_trips (
    model VARCHAR,
    object_id VARCHAR,
    fingerprint BIGINT,  -- as in stpme_sequences
    destination_cell BIGINT,
    traj STRUCT(ts TIMESTAMPTZ, lon DOUBLE, lat DOUBLE)[]  -- thinned, if fixes are dense
);
COMMENT ON TABLE stpme_remembered_trips IS 'One row for each past trip that stpme_plus searches for like moments.';

CREATE OR REPLACE TEMP TABLE remembered AS
FROM (
    SELECT object_id, fingerprint, stpme_cell_in_grid($ends, traj[-1].lon, traj[-1].lat) AS destination_cell, traj
    FROM thinned_sample
    WHERE $most_fixes > 0
    UNION ALL
    SELECT * EXCLUDE (model) FROM stpme_remembered_trips WHERE model = $model
)
WHERE destination_cell IS NOT NULL
QUALIFY sum(len(traj)) OVER (ORDER BY traj[1].ts DESC, fingerprint, object_id ROWS UNBOUNDED PRECEDING) <= $most_fixes;

DELETE FROM stpme_remembered_trips WHERE model = $model;

INSERT INTO stpme_remembered_trips SELECT $model, * FROM remembered;
