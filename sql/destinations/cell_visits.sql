-- One row for each visit: a step into a state cell, or a trip's end in a destination cell. The user of Eq. 5 and 6
-- is the object. Entropies need several, so a trip is its own user where it has no object or there is only one.
CREATE OR REPLACE TEMP TABLE users AS
SELECT
    if($trips_are_users OR object_id IS NULL, hash(trip), hash(object_id)) AS user,
    cells, timeslots, destination_cell
FROM trajectory_space;

CREATE OR REPLACE TEMP VIEW cell_visits AS
SELECT 'state' AS grid, user, unnest(cells) AS cell_id, unnest(timeslots) AS timeslot FROM users
UNION ALL
SELECT 'destination', user, destination_cell, timeslots[-1] FROM users WHERE destination_cell IS NOT NULL;
