-- One row for each of the most visited state cells, busiest first, with its visits in each timeslot.
WITH by_timeslot AS (
    SELECT cell_id, map(list(timeslot), list(visits)) AS visits_in
    FROM stpme_visits
    WHERE model = $model AND grid = 'state'
    GROUP BY cell_id
)
SELECT
    min_lon, min_lat, max_lon, max_lat, visits, users, entropy,
    [coalesce(visits_in[slot::INTEGER], 0) FOR slot IN range($slots)] AS visits_by_timeslot
FROM stpme_cells
JOIN stpme_location_entropy USING (model, grid, cell_id)
JOIN by_timeslot USING (cell_id)
WHERE model = $model AND grid = 'state'
ORDER BY visits DESC, cell_id
LIMIT $most_cells;
