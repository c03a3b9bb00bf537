"""Making small trips by hand, and reading results."""

from datetime import UTC, datetime, timedelta

MONDAY_NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)
TRAJ = "STRUCT(ts TIMESTAMPTZ, lon DOUBLE, lat DOUBLE)[]"
MODEL_TABLES = """SELECT table_name FROM duckdb_tables() SEMI JOIN (FROM duckdb_columns() WHERE column_name = 'model')
                  USING (table_oid) WHERE table_name LIKE 'stpme%' ORDER BY ALL"""

# Places about 2 km apart in Ghana, where local time is UTC. Each is a cell of its own in a fine uniform grid.
PLACES = {name: (-1.5 + 0.02 * (i % 4), 7.0 + 0.02 * (i // 4)) for i, name in enumerate("abcdefghijkl")}


def traj_of(names, start=MONDAY_NOON, every_s=60):
    """A trajectory through named places, such as 'abc'."""
    return [
        {"ts": start + timedelta(seconds=every_s * i), "lon": PLACES[name][0], "lat": PLACES[name][1]}
        for i, name in enumerate(names)
    ]


def create_trips(con, trips, table="trips"):
    """Store trips given as 'abc', or as ('abc', object_id, start)."""
    trips = [(trip, None, MONDAY_NOON) if isinstance(trip, str) else trip for trip in trips]
    con.execute(f"CREATE OR REPLACE TABLE {table} (trip_id INTEGER, object_id VARCHAR, traj {TRAJ})")
    rows = [(i, object_id, traj_of(names, start)) for i, (names, object_id, start) in enumerate(trips)]
    con.executemany(f"INSERT INTO {table} VALUES (?, ?, ?)", rows)


def train_on(con, trips, options="synthesis := false"):
    """Train stpme with one cell for each place, and return the place of each cell id."""
    create_trips(con, trips)
    con.execute(f"CALL train_model('trips', method := 'stpme', grid := 'uniform', {options})")
    grids = ("state", "destination")
    return {value(con, "SELECT cell_of(?, ?, ?)", *at, grid): name for name, at in PLACES.items() for grid in grids}


def rows(con, sql, *parameters):
    return con.execute(sql, parameters).fetchall()


def value(con, sql, *parameters):
    ((only,),) = rows(con, sql, *parameters)
    return only


def dicts(con, sql, *parameters):
    result = con.execute(sql, parameters)
    return [dict(zip([column[0] for column in result.description], row, strict=True)) for row in result.fetchall()]


def model_tables(con, model="default"):
    """Every row of a model, by table, in a fixed order and without the model's name."""
    names = rows(con, MODEL_TABLES)
    sql = "SELECT COLUMNS(* EXCLUDE (model))::VARCHAR FROM query_table(?) WHERE model = ? ORDER BY ALL"
    return {name: rows(con, sql, name, model) for (name,) in names}
