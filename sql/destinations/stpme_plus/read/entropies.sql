-- One row: the entropy of each state cell by number (Eq. 5), and of each of the $slots timeslots (Eq. 6).
SELECT
    (
        SELECT list(coalesce(entropy, 0) ORDER BY number)
        FROM numbered_cells LEFT JOIN (FROM stpme_location_entropy WHERE model = $model) USING (grid, cell_id)
        WHERE grid = 'state'
    ) AS of_cells,
    (
        SELECT list(coalesce(entropy, 0) ORDER BY timeslot)
        FROM range($slots) AS slots (timeslot) LEFT JOIN (FROM stpme_time_entropy WHERE model = $model) USING (timeslot)
    ) AS of_timeslots;
