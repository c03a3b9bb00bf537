"""A new file format needs one module in loading/readers/, and no other change."""

import gzip
import subprocess
import sys

import duckdb
from logs import fleet, fleet_trips, trips_in

# Each line of this format is "id@time@lon@lat". The ending .fit is one that is refused while no reader takes it.
READER = """
import pyarrow as pa

from stpme_db.loading.layouts import FILE, layout_of_table
from stpme_db.loading.readers import Reader


def read_at_signs(job, files, options):
    rows = [
        dict(zip(["vehicle", "time", "lon", "lat"], line.split("@"))) | {FILE: number}
        for number, file in enumerate(files)
        for line in pa.input_stream(file).read().decode().splitlines()
    ]
    yield layout_of_table(files, job.con.from_arrow(pa.Table.from_pylist(rows)))


READER = Reader("At signs", ("at", "fit"), read_at_signs)
"""

# A process of its own, in which the folder plugin/ counts as part of loading/readers/.
PROGRAM = """
from stpme_db.loading import readers

readers.__path__.append("plugin")

import stpme_db
from stpme_db.cli import stpme

stpme(["load", "fleet.duckdb", "log.txt", "--format", "at_signs", "--table-name", "by_option"], standalone_mode=False)
with stpme_db.connect("fleet.duckdb") as con:
    stpme_db.load_trips(con, "log.at", table_name="by_ending")
    stpme_db.load_trips(con, "log.at.gz", table_name="compressed")
    stpme_db.load_trips(con, "folder", table_name="in_a_folder")
"""


def test_one_module_adds_a_format(tmp_path):
    log = "\n".join("@".join(map(str, fix)) for fix in fleet())
    for name, text in {"plugin/at_signs.py": READER, "log.at": log, "log.txt": log, "folder/log.fit": log}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "log.at.gz").write_bytes(gzip.compress(log.encode()))
    subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, check=True)
    with duckdb.connect(tmp_path / "fleet.duckdb") as con:
        for table in ("by_option", "by_ending", "compressed", "in_a_folder"):
            assert trips_in(con, table) == fleet_trips()
