-- One row for each fix, where a row of the source has a point or a line. The times of a line are a list, or the
-- last coordinate of its vertices, or follow its one time at a fixed interval.
CREATE OR REPLACE TEMP VIEW spelled AS
SELECT
    * EXCLUDE (vertex, place, vertex_ts) REPLACE (
        vertex[1] AS lon, vertex[2] AS lat, coalesce(vertex_ts, ts, vertex[3:][-1]) AS ts
    ),
    coalesce(CASE WHEN vertex_ts IS NULL THEN (place - 1) * interval_s::DOUBLE END, 0) AS elapsed_s
FROM (
    SELECT
        * EXCLUDE (vertices, times) REPLACE (broken OR len(times) <> len(vertices) AND len(times) > 1 AS broken),
        unnest(vertices) AS vertex,
        generate_subscripts(vertices, 1) AS place,
        unnest(times) AS vertex_ts
    FROM (
        SELECT
            * EXCLUDE (geometry, shape, ts),
            stpme_never_empty(stpme_vertices(shape)) AS vertices,
            CASE WHEN starts_with(given.ts::VARCHAR, '[') THEN stpme_items(given.ts) END AS times,
            CASE WHEN times IS NULL THEN given.ts::VARCHAR END AS ts
        FROM (SELECT *, stpme_unhexed(geometry::VARCHAR) AS shape FROM given) AS given
    )
);
