"""How stpme_plus answers queries that differ from its training trips, and whether its two functions agree."""

import duckdb
from live_board import FLEETS, HIT_M, ask_by_the_clock
from measure import print_table

import stpme_db

METRES = """CREATE MACRO metres(a, b) AS
    111195 * sqrt(((a.lon - b.lon) * cos(radians(a.lat))) ** 2 + (a.lat - b.lat) ** 2)"""
# Each kind of query: its trajectory, its object, and how much later it is asked.
KINDS = {
    "as it is": ("traj", "object_id", 0),
    "without object_id": ("traj", "NULL", 0),
    "only the last five fixes": ("traj[-5:]", "object_id", 0),
    "only the last three": ("traj[-3:]", "object_id", 0),
    "twelve hours later": ("[{ts: f.ts + to_hours(12), lon: f.lon, lat: f.lat} FOR f IN traj]", "object_id", 12),
}
ANSWERS = """CREATE OR REPLACE TABLE answers AS
    SELECT truth, estimate_arrival(asked, who) AS guess, first
    FROM (SELECT truth, {traj} AS asked, {object_id} AS who FROM live),
        predict_destination(asked, k := 1, object_id := who) AS first"""
ACCURACY = """SELECT format('{:.2f} / {:.3f} / {:.0f}', avg(metres(guess, truth)) / 1000,
    avg((metres(first, truth) <= $hit_m)::INT), avg(abs(epoch(guess.ts) - 3600 * $hours - epoch(truth.ts))))
    FROM answers"""
AGREEMENT = """SELECT format('{:.0f} m, {:.0f} s', median(metres(guess, first)),
    median(abs(epoch(guess.ts) - epoch(first.arrival_ts)))) FROM answers WHERE first.probability > 0.9"""


def measure(fleet: str) -> dict[str, object]:
    with duckdb.connect() as con:
        stpme_db.register(con)
        con.execute(METRES)
        for table, name in [("trips", "train"), ("later", "test")]:
            con.read_parquet(str(FLEETS[fleet] / f"{name}.parquet")).create(table)
        trained = stpme_db.train_model(con)
        figures = {
            "destination cells, and their width": "{destination_cells}, {destination_cell_m:.0f} m".format(**trained)
        }
        ask_by_the_clock(con)
        for kind, (traj, object_id, hours) in KINDS.items():
            con.execute(ANSWERS.format(traj=traj, object_id=object_id))
            ((figures[kind],),) = con.execute(ACCURACY, {"hit_m": HIT_M, "hours": hours}).fetchall()
            if kind == "as it is":
                ((agreement,),) = con.execute(AGREEMENT).fetchall()
    return figures | {"from the estimate to a first row above 0.9": agreement}


if __name__ == "__main__":
    results = [measure(fleet) for fleet in FLEETS]
    rows = [[name, *(result[name] for result in results)] for name in results[0]]
    print_table(["miss, km / hit@1 / time error, s", *FLEETS], rows)
