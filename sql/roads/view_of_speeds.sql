-- One row for each edge, direction and local hour of a workday or a weekend day: the mean speed, and the standard
-- deviation of the speed over a minute's drive. Single days of the week differ a little from this.
CREATE VIEW IF NOT EXISTS stpme_road_speeds AS
WITH slots AS (
    SELECT
        edges.*, forward, weekend, hour::INTEGER AS hour,
        hour + 24 * weekend::INTEGER AS hour_slot,
        (hour + 1) % 24 // 4 + 6 * weekend::INTEGER AS period
    FROM stpme_road_edges AS edges, (VALUES (true), (false)) AS ways (forward),
        (VALUES (false), (true)) AS days (weekend), range(24) AS hours (hour)
    WHERE forward OR NOT oneway
),
weights AS (
    SELECT model, attribute, value, forward, slot, speed, dispersion FROM stpme_road_weights
    UNION ALL
    SELECT
        model, 'usual day', 0, NULL, slot % 24 + 24 * (slot >= 120)::INTEGER,
        sum(speed / days), sum(dispersion / days)
    FROM (SELECT *, CASE WHEN slot >= 120 THEN 2 ELSE 5 END AS days FROM stpme_road_weights)  -- DuckDB 1.x has no if()
    WHERE attribute = 'hour of week'
    GROUP BY ALL
),
terms AS (
    SELECT model, edge_id, forward, weekend, hour, speed_mps, unnest([
        {attribute: 'all', value: 0, way: NULL, slot: 0}, ('hour', 0, NULL, hour_slot), ('usual day', 0, NULL, hour_slot),
        ('class', class_id, NULL, 0), ('class and hour', class_id, NULL, hour_slot),
        ('lanes', lanes_id, NULL, 0), ('limit', limit_id, NULL, 0),
        ('edge', edge_id, forward, 0), ('edge and period', edge_id, forward, period)
    ], recursive := true)
    FROM slots
)
SELECT
    terms.model, edge_id, terms.forward, weekend, hour,
    any_value(terms.speed_mps) * greatest(1 + coalesce(sum(speed), 0), 0.05) AS speed_mps,
    any_value(terms.speed_mps) * greatest(1 + coalesce(sum(speed), 0), 0.05)
        * sqrt(greatest(8 + coalesce(sum(dispersion), 0), 0.3) / 60) AS spread_mps
FROM terms
LEFT JOIN weights
    ON weights.model = terms.model AND weights.attribute = terms.attribute AND weights.value = terms.value
    AND weights.forward IS NOT DISTINCT FROM way AND weights.slot = terms.slot
GROUP BY ALL;
COMMENT ON VIEW stpme_road_speeds IS 'The speed and its spread on each edge, by direction and hour.';
