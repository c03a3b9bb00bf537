"""Adding the last day of the San Francisco training trips, beside training again: `python benchmarks/update.py`."""

from measure import SHARED, least_seconds, print_table

import stpme_db

TABLES = """CREATE TABLE earlier AS FROM trips WHERE traj[1].ts < '2008-06-02 00:00:00-07';
            CREATE TABLE last_day AS FROM trips ANTI JOIN earlier USING (trip_id)"""

rows = []
with stpme_db.connect() as con:
    for table, file in [("trips", "train"), ("test", "test")]:
        con.execute(f"CREATE TABLE {table} AS FROM read_parquet(?)", [str(SHARED / f"data/sf/{file}.parquet")])
    con.execute(TABLES)
    for method in ("stpme_plus", "stpme"):
        con.execute("CREATE OR REPLACE VIEW few AS FROM trips WHERE trip_id % 50 = 0")
        stpme_db.train_model(con, "few", method=method, model="compiling")
        stpme_db.update_model(con, "last_day", model="compiling")
        stpme_db.drop_model(con, "compiling")
        for name, sql in {
            "without the day": f"CALL train_model('earlier', method := '{method}')",
            "update_model": "CALL update_model('last_day')",
            "train_model": f"CALL train_model('trips', method := '{method}')",
        }.items():
            seconds = least_seconds(lambda sql=sql: con.execute(sql).fetchall(), 1)
            overall = stpme_db.evaluate_model(con, "test", protocol="shares")[-1]
            rows.append(
                [
                    method,
                    name,
                    seconds,
                    *(f"{overall[key]:.4g}" for key in ("mean_miss_km", "hit_at_1", "time_error_s")),
                ]
            )
print_table(["method", "", "s", "mean miss, km", "hit@1", "time error, s"], rows)
