-- One row for each fix, where a row of the source has a list of times, one of longitudes and one of latitudes.
CREATE OR REPLACE TEMP VIEW spelled AS
SELECT
    * REPLACE (
        unnest(stpme_items(ts)) AS ts,
        unnest(stpme_never_empty(stpme_items(lon))) AS lon,
        unnest(stpme_items(lat)) AS lat,
        NULL AS heading,
        NULL AS speed
    ),
    0 AS elapsed_s
FROM given;
