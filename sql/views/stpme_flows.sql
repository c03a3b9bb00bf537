-- One row for each pair of cells between which training trips went: from a state cell to a destination cell.
CREATE VIEW IF NOT EXISTS stpme_flows AS
SELECT
    flow.model,
    from_cell, origin.lon AS from_lon, origin.lat AS from_lat,
    to_cell, destination.lon AS to_lon, destination.lat AS to_lat,
    trips,
    trips / sum(trips) OVER (PARTITION BY flow.model, from_cell) AS share,  -- of the trips from that cell
    mean_duration_s
FROM (
    SELECT
        model, cells[1] AS from_cell, destination_cell AS to_cell,
        count(*) AS trips, avg(duration_s) AS mean_duration_s
    FROM stpme_sequences
    GROUP BY 1, 2, 3
) AS flow
JOIN stpme_cells AS origin ON origin.model = flow.model AND origin.grid = 'state' AND origin.cell_id = from_cell
JOIN stpme_cells AS destination
    ON destination.model = flow.model AND destination.grid = 'destination' AND destination.cell_id = to_cell;
COMMENT ON VIEW stpme_flows IS 'One row for each pair of cells between which training trips went.';
