"""What `stpme demo` shows."""

import click
import duckdb

from stpme_db.api import train_model
from stpme_db.cli.running import showing_progress
from stpme_db.demo.city import City
from stpme_db.job import sql_text


def tour(con: duckdb.DuckDBPyConnection, trips: int) -> None:
    city = City()
    con.execute("SET TimeZone = ?", [city.timezone])
    con.register("generated_trips", city.trips(trips))
    con.register("generated_spots", city.spots())
    con.execute(sql_text("demo/city"))
    _say(f"A generated city has {trips:,} taxi trips. The last tenth are still under way, in the table live.")

    with showing_progress(con):
        summary = train_model(con, "trips")
    _say(
        "CALL train_model('trips') learnt from {trips:,} trips and {fixes:,} fixes in {seconds:.1f} s.".format(
            **summary
        )
    )

    _say("Where some of the taxis are going, half way through their trips, beside what then happened:")
    con.sql(sql_text("demo/predictions")).show(max_width=140)
    _say("How far off estimate_arrival is on all of them, beside guessing that a trip ends where it is now:")
    con.sql(sql_text("demo/errors")).show()


def _say(text: str) -> None:
    click.secho(text, bold=True)
