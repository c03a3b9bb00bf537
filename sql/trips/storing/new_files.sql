-- One row for each file with a usable fix, with the columns of stpme_loaded_files.
SELECT
    ($files::VARCHAR[])[file + 1] AS file,
    stpme_place_key(min(lon + lat)) AS first_place,
    ($objects::VARCHAR[])[file + 1] AS object_id,
    $options AS options,
    ($layouts::VARCHAR[])[file + 1] AS layout,
    ($date_orders::VARCHAR[])[file + 1] AS date_order
FROM fixes
JOIN (SELECT file, min(ts) AS ts FROM fixes WHERE problem IS NULL GROUP BY file) USING (file, ts)
WHERE problem IS NULL
GROUP BY fixes.file;
