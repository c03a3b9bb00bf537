-- One row: how far the new trips' ends are from those that the cells were drawn for. moved_share is the total
-- variation distance between the two, less what chance alone gives for samples of these sizes.
WITH ends AS (
    SELECT coalesce(drawn, 0) AS drawn, coalesce(added, 0) AS added
    FROM (SELECT cell_id, fixes AS drawn FROM stpme_cells WHERE model = $model AND grid = 'destination')
    FULL JOIN (
        SELECT destination_cell AS cell_id, count(*) AS added FROM trajectory_space WHERE finished AND sign = 1 GROUP BY ALL
    ) USING (cell_id)
),
shares AS (
    SELECT
        drawn / sum(drawn) OVER () AS before, added / nullif(sum(added) OVER (), 0) AS after,
        1 / sum(drawn) OVER () + 1 / nullif(sum(added) OVER (), 0) AS chance
    FROM ends
)
SELECT
    round(greatest(sum(abs(after - before) - sqrt(2 / pi() * before * chance)) / 2, 0), 3) AS moved_share,
    round(coalesce(sum(after) FILTER (before = 0), 0), 3) AS outside_share,
    (SELECT count(*) FROM stpme_sequences WHERE model = $model) AS trips
FROM shares;
