-- One row for each step at which a finished trip was still under way: the state, the destination's cell and the
-- seconds until the trip ended.
CREATE OR REPLACE TEMP VIEW steps AS
FROM (
    SELECT
        sign, unnest(timeslots) AS timeslot, unnest([NULL] || cells[:-2]) AS previous_cell, unnest(cells) AS cell_id,
        destination_cell AS to_cell, duration_s - unnest(entered_s) AS seconds
    FROM trajectory_space
    WHERE destination_cell IS NOT NULL
)
WHERE seconds > 0;
