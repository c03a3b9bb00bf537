"""How well the stop rule agrees with the occupied flag of six San Francisco cabs."""

from measure import SHARED, print_table

import stpme_db

AGREEMENT = """
    WITH agreeing AS (
        SELECT fares.trip_id AS fare, cut.trip_id AS trip
        FROM fares JOIN cut USING (object_id)
        WHERE fares.finished AND cut.finished AND abs(epoch(fares.end_ts - cut.end_ts)) <= 120
    )
    SELECT
        (SELECT count(*) FROM cut WHERE finished),
        100 * count(DISTINCT trip) / (SELECT count(*) FROM cut WHERE finished),
        100 * count(DISTINCT fare) / (SELECT count(*) FROM fares WHERE finished),
        (
            SELECT 100 * count(*) / (SELECT count(*) FROM fares)
            FROM fares
            WHERE EXISTS (
                FROM cut
                WHERE cut.object_id = fares.object_id AND cut.start_ts <= fares.start_ts + INTERVAL 2 MINUTES
                    AND cut.end_ts >= fares.end_ts - INTERVAL 2 MINUTES
            )
        )
    FROM agreeing
"""

with stpme_db.connect() as con:
    cabs, rows = SHARED / "data/files/cabspotting", []
    stpme_db.load_trips(con, cabs, format="cabspotting", table_name="fares")
    for stop_s in (60, 120, 180, 300, 600):
        con.execute("DROP TABLE IF EXISTS cut")
        stpme_db.load_trips(con, cabs, format="cabspotting", table_name="cut", trip_rule="stops", stop_s=stop_s)
        rows.append((stop_s, *con.execute(AGREEMENT).fetchone()))
print_table(
    ["stop_s", "finished trips", "% that end at a drop-off", "% of drop-offs found", "% of fares not cut"], rows
)
