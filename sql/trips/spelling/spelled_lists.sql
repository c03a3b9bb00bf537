-- One row for each fix, where a row of the source has a list of times, one of longitudes and one of latitudes.
CREATE OR REPLACE TEMP VIEW spelled AS
SELECT
    * REPLACE (
        unnest(ts) AS ts,
        unnest(stpme_never_empty(lon)) AS lon,
        unnest(lat) AS lat,
        NULL AS heading,
        NULL AS speed,
        broken OR len(ts) <> len(lon) OR len(lat) <> len(lon) AS broken
    ),
    0 AS elapsed_s
FROM (SELECT * REPLACE (stpme_items(ts) AS ts, stpme_items(lon) AS lon, stpme_items(lat) AS lat) FROM given);
