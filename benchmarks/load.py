"""From T-Drive's CSV files to stored trips, beside fastmob and MovingPandas. Each is a process of its own.

Usage: python benchmarks/load.py FOLDER, where FOLDER holds T-Drive's 1.txt, 2.txt and so on.

Each reads the files, drops repeated times and jumps, cuts at stops of 300 s within 100 m and at gaps, and writes the
result. MovingPandas gets one file in 500, and its time, less that of its imports, is scaled by the bytes.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import STPME, print_table, run_child

NAMES = ["uid", "datetime", "lng", "lat"]
SLOW_PEER_SHARE = 500


def files_in(folder: str) -> list[Path]:
    return [file for file in sorted(Path(folder).glob("*.txt")) if file.stat().st_size]


def fastmob_fixes(folder: str):
    """Polars and pyarrow are the quickest way in that we found."""
    import polars as pl
    import pyarrow as pa
    from fastmob import preprocessing
    from pyarrow import csv

    options = csv.ReadOptions(column_names=NAMES), None, csv.ConvertOptions(column_types={"lng": "f8", "lat": "f8"})
    fixes = pl.from_arrow(pa.concat_tables(csv.read_csv(file, *options) for file in files_in(folder)))
    fixes = fixes.filter(pl.col("lng") != 0, pl.col("lat").abs() <= 90).unique(NAMES[:2], maintain_order=True)
    return preprocessing.filter(fixes, max_speed_kmh=250)


def fastmob_triplegs(folder: str, output: str) -> None:
    """The way that its README shows."""
    from fastmob import Positionfixes

    fixes = fastmob_fixes(folder)
    logs = Positionfixes(fixes)
    stops = logs.generate_staypoints(minutes_for_a_stop=5, spatial_radius_km=0.1)
    logs.generate_triplegs(stops).df.write_parquet(output + ".legs")
    fixes.write_parquet(output)


def fastmob_segments(folder: str, output: str) -> None:
    """Its quickest way, which gives each fix the number of its segment."""
    from fastmob import preprocessing

    options = {"minutes_for_a_stop": 5, "stop_radius_km": 0.1, "no_data_for_minutes": 30}
    preprocessing.segment(fastmob_fixes(folder), method="stop", **options).write_parquet(output)


def movingpandas_imports(*_: str) -> None:
    import movingpandas  # noqa: F401


def movingpandas(folder: str, output: str) -> None:
    from datetime import timedelta

    import movingpandas as mpd
    import pandas as pd

    files = files_in(folder)[::SLOW_PEER_SHARE]
    fixes = pd.concat(pd.read_csv(file, names=NAMES, parse_dates=["datetime"]) for file in files)
    logs = mpd.TrajectoryCollection(fixes.query("lng != 0"), "uid", t="datetime", x="lng", y="lat", crs="EPSG:4326")
    logs = mpd.OutlierCleaner(logs).clean(v_max=70)
    logs = mpd.ObservationGapSplitter(logs).split(gap=timedelta(minutes=30))
    trips = mpd.StopSplitter(logs).split(max_diameter=100, min_duration=timedelta(seconds=300), min_length=200)
    trips.to_point_gdf().to_parquet(output)


def main(folder: str) -> None:
    files = files_in(folder)
    scale = sum(file.stat().st_size for file in files) / sum(file.stat().st_size for file in files[::SLOW_PEER_SHARE])
    with TemporaryDirectory() as scratch:

        def peer(name: str) -> tuple[float, float]:
            return run_child(sys.executable, __file__, folder, name, Path(scratch, name))

        run_child(*STPME, "load", Path(scratch, "warm-up.duckdb"), files[0], "--format", "tdrive")
        results = {
            "stpme load": run_child(*STPME, "load", Path(scratch, "all.duckdb"), folder, "--format", "tdrive"),
            "fastmob, staypoints and triplegs": peer("fastmob_triplegs"),
            "fastmob, segments": peer("fastmob_segments"),
            "MovingPandas, scaled": ((peer("movingpandas")[0] - peer("movingpandas_imports")[0]) * scale, ""),
        }
    ours = results["stpme load"][0]
    rows = [(name, seconds, seconds / ours, gigabytes) for name, (seconds, gigabytes) in results.items()]
    print_table([f"{len(files):,} files", "seconds", "times ours", "peak GB"], rows)


if __name__ == "__main__":
    if len(sys.argv) == 4:
        globals()[sys.argv[2]](sys.argv[1], sys.argv[3])
    elif len(sys.argv) == 2:
        main(sys.argv[1])
    else:
        sys.exit(__doc__)
