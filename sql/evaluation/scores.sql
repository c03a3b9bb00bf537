-- One row for each query: a test trip cut at a share of its duration. score.sql fills it.
CREATE TEMP TABLE scores (
    share DOUBLE,
    miss_m DOUBLE,  -- this and the others about an answer are NULL where there is none
    last_fix_miss_m DOUBLE,
    first_hit INTEGER,  -- the best rank whose point is a hit
    probability DOUBLE,  -- of the first cell
    came_true BOOLEAN,  -- whether the trip ended in the first cell
    last_fix_came_true BOOLEAN,
    time_error_s DOUBLE,
    last_fix_time_error_s DOUBLE,
    ranked_time_error_s DOUBLE,
    within_radius BOOLEAN,
    within_times BOOLEAN,
    predict_us DOUBLE,
    estimate_us DOUBLE
);

CREATE TEMP MACRO metres_between(a, b) AS stpme_metres(a.lon, a.lat, b.lon, b.lat);

CREATE TEMP MACRO seconds_between(a, b) AS abs(epoch(a) - epoch(b));
