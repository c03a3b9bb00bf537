-- One row: how many cells the model has, and how wide the destination cell is in which the median trip ends.
SELECT
    count(*) FILTER (grid = 'state') AS state_cells,
    count(*) FILTER (grid = 'destination') AS destination_cells,
    round(min(side_m) FILTER (grid = 'destination' AND share_within >= 0.5)) AS destination_cell_m
FROM (
    SELECT
        grid, (max_lat - min_lat) * 111195 AS side_m,
        sum(fixes) OVER (PARTITION BY grid ORDER BY side_m) / sum(fixes) OVER (PARTITION BY grid) AS share_within
    FROM stpme_cells
    WHERE model = $model
);
