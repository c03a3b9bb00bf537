-- One row for each of the largest flows between two areas. Areas are quadtree cells, at the finest level at which
-- the largest flows are still a good share of the trips that leave their area.
WITH journeys AS (
    SELECT origin, destination, trips, seconds
    FROM (
        SELECT cells[1] AS from_cell, destination_cell AS to_cell, count(*) AS trips, sum(duration_s) AS seconds
        FROM stpme_sequences WHERE model = $model GROUP BY ALL
    )
    JOIN stpme_cells AS origin ON (origin.model, origin.grid) = ($model, 'state') AND origin.cell_id = from_cell
    JOIN stpme_cells AS destination
        ON (destination.model, destination.grid) = ($model, 'destination') AND destination.cell_id = to_cell
),
flows AS (
    SELECT
        area_level,
        origin.cell_id >> 2 * greatest(origin.level - area_level, 0) AS from_area,
        destination.cell_id >> 2 * greatest(destination.level - area_level, 0) AS to_area,
        weighted_avg(origin.lon, trips) AS from_lon, weighted_avg(origin.lat, trips) AS from_lat,
        weighted_avg(destination.lon, trips) AS to_lon, weighted_avg(destination.lat, trips) AS to_lat,
        sum(trips)::BIGINT AS trips, sum(seconds) / sum(trips) / 60 AS minutes
    FROM journeys, range($coarsest, $coarsest + 10) AS levels (area_level)
    WHERE from_area <> to_area
    GROUP BY area_level, from_area, to_area
),
ranked AS (
    SELECT *, row_number() OVER (PARTITION BY area_level ORDER BY trips DESC, from_area, to_area) <= $most AS is_shown
    FROM flows
),
shares AS (SELECT area_level, sum(trips) FILTER (is_shown) / sum(trips) AS share FROM ranked GROUP BY area_level)
SELECT from_lon, from_lat, to_lon, to_lat, trips, minutes
FROM ranked
WHERE is_shown AND area_level = (SELECT coalesce(max(area_level) FILTER (share >= 0.35), min(area_level)) FROM shares)
ORDER BY trips;
