"""What the choices in the method stpme do, on the latest fifth of the San Francisco training trips."""

from measure import SHARED, print_table

import stpme_db

CHOICES = {
    "the defaults": {},
    "no synthesis": {"synthesis": False},
    "m = 100,000": {"regular_trips": 100_000},
    "n = 1,000": {"cell_fixes": 1000},
    "uniform grid": {"grid": "uniform"},
    "no timeslots": {"timeslots": 0},
    "no location entropy": {"location_entropy": False},
}
FIGURES = ["mean_miss_km", "hit_at_1", "hit_at_k", "time_error_s", "calibration_error", "within_radius", "within_times"]
LENGTH = """SELECT count(*) FILTER (len(list_distinct(cells)) = len(cells)) / count(*), corr(entropy, ln(len(cells)))
            FROM stpme_sequences"""

with stpme_db.connect() as con:
    con.execute("CREATE TABLE given AS FROM read_parquet(?)", [str(SHARED / "data/sf/train.parquet")])
    con.execute("CREATE TABLE later AS FROM given QUALIFY percent_rank() OVER (ORDER BY traj[1].ts) >= 0.8")
    con.execute("CREATE TABLE trips AS FROM given ANTI JOIN later USING (trip_id)")
    rows = []
    for name, options in CHOICES.items():
        stpme_db.train_model(con, method="stpme", calibrate=False, **options)
        overall = stpme_db.evaluate_model(con, "later", protocol="shares")[-1]
        rows.append([name, *(f"{overall[figure]:.4g}" for figure in FIGURES)])
        if not options:
            ((no_revisit, correlation),) = con.execute(LENGTH)
    print_table(["", *FIGURES], rows)
    print(f"{no_revisit:.0%} of trips revisit no cell; L-Z entropy and log length correlate at {correlation:.2f}.")
