-- One row for each visited cell and each timeslot: -Σ p ln p over its users' shares p of its visits (Eq. 5 and 6),
-- rounded so that the order of the sum does not show.
CREATE OR REPLACE TEMP TABLE entropies AS
SELECT
    model, grid, cell_id, timeslot, sum(visits * users) AS total, sum(users) AS visitors,
    abs(round(ln(total) - sum(users * visits * ln(visits)) / total, 10)) AS entropy
FROM stpme_visitors
WHERE model = $model
GROUP BY model, grid, cell_id, timeslot;
