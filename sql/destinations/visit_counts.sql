-- Visits, counted by cell and user, by timeslot and user, and by cell and timeslot. A visit is a step into a state
-- cell, or a trip's end in a destination cell. The user of Eq. 5 and 6 is the object, as a positive key. Entropies
-- need several users, so a trip is its own, as a negative key, where it has no object or there is only one.
CREATE OR REPLACE TEMP TABLE users AS
SELECT
    if($trips_are_users OR object_id IS NULL, -trip, stpme_object_key(object_id)) AS user,
    sign, cells, timeslots, destination_cell
FROM trajectory_space;

CREATE OR REPLACE TEMP TABLE visit_counts AS
SELECT grid, cell_id, timeslot, user, sign, count(*) AS visits
FROM (
    SELECT 'state' AS grid, user, sign, unnest(cells) AS cell_id, unnest(timeslots) AS timeslot FROM users
    UNION ALL
    SELECT 'destination', user, sign, destination_cell, timeslots[-1] FROM users WHERE destination_cell IS NOT NULL
)
GROUP BY GROUPING SETS ((grid, cell_id, user, sign), (grid, timeslot, user, sign), (grid, cell_id, timeslot, sign));
