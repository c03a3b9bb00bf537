-- One row for each step that another follows: the state, the next cell and the seconds until that was entered.
CREATE OR REPLACE TEMP VIEW steps AS
SELECT sign, timeslot, previous_cell, cell_id, to_cell, left_s - entered_s AS seconds
FROM (
    SELECT
        sign, unnest(timeslots) AS timeslot, unnest([NULL] || cells[:-2]) AS previous_cell, unnest(cells) AS cell_id,
        unnest(cells[2:]) AS to_cell, unnest(entered_s) AS entered_s, unnest(entered_s[2:]) AS left_s
    FROM trajectory_space
)
WHERE to_cell IS NOT NULL;
