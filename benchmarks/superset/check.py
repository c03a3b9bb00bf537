"""Connect a real Superset to `stpme serve`: list the tables, predict in SQL Lab, and draw the result on a map.

    python benchmarks/superset/check.py VENV [PICTURE]

Superset is installed into the folder VENV if that is missing. It needs playwright, and Chromium on the PATH.
"""

import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from playwright.sync_api import Page, sync_playwright

HERE = Path(__file__).resolve().parent
STPME = [sys.executable, "-m", "stpme_db"]
PASSWORD = secrets.token_hex()
PREDICTIONS = "SELECT l.object_id, p.* FROM live l, predict_destination(l.traj, k := 3) p"
VIEWS = re.findall(r"(?s)```sql\n(.*?)```", (HERE / "../../docs/server.md").read_text(encoding="utf-8"))[0]
MAP = {
    "viz_type": "deck_polygon",
    "line_column": "geojson",
    "line_type": "json",
    "metric": {"expressionType": "SQL", "sqlExpression": "sum(arrivals)", "label": "expected arrivals"},
    "color_scheme_type": "linear_palette",
    "linear_color_scheme": "schemeYlOrRd",
    "break_points": ["0", "1", "3", "10", "30", "100", "300"],
    "point_radius_fixed": {"type": "fix", "value": 0},
    "opacity": 100,
    "extruded": False,
    "autozoom": True,
}


def look_around(page: Page, port: str, picture: Path | None) -> None:
    def api(path: str, **body: object) -> dict:
        response = page.request.fetch(f"/api/v1/{path}", method="POST" if body else "GET", data=body or None)
        assert response.ok, response.text()
        print("ok:", path)
        return response.json()

    home = page.request.post("/login/", form={"username": "admin", "password": PASSWORD}).url
    no_base_map = {"mapbox_style": f"tile://{home}none/{{z}}/{{x}}/{{y}}.png"}  # so that nothing comes from elsewhere
    uri = f"postgresql://stpme:{PASSWORD}@127.0.0.1:{port}/city"
    api("database/test_connection/", sqlalchemy_uri=uri)
    db = api("database/", database_name="stpme", sqlalchemy_uri=uri)["id"]
    assert "public" in api(f"database/{db}/schemas/")["result"]
    tables = {table["value"] for table in api(f"database/{db}/tables/?q=(schema_name:public)")["result"]}
    assert {"trips", "stpme_cell_map", "stpme_flows", "expected_arrivals"} <= tables
    assert len(api(f"database/{db}/table_metadata/?schema=public&name=trips")["columns"]) == 3
    rows = api("sqllab/execute/", database_id=db, schema="public", sql=PREDICTIONS, queryLimit=30)["data"]
    assert len(rows) == 30 and 0 < rows[0]["probability"] <= 1
    api("dataset/", database=db, schema="public", table_name="from_sql_lab", sql=PREDICTIONS)
    dataset = api("dataset/", database=db, schema="public", table_name="expected_arrivals")["id"]
    title, source = "Where the taxis under way will end up", {"datasource_id": dataset, "datasource_type": "table"}
    params = json.dumps(MAP | no_base_map)
    chart = api("chart/", slice_name=title, viz_type="deck_polygon", params=params, **source)["id"]
    with page.expect_response(re.compile("chart/data"), timeout=180_000) as answer:
        page.goto(f"/explore/?slice_id={chart}", timeout=180_000)
    assert answer.value.json()["result"][0]["data"]
    page.wait_for_selector("canvas")
    page.wait_for_timeout(10_000)
    print("ok: the map")
    if picture:
        page.screenshot(path=picture, timeout=120_000)


@click.command(help=__doc__)
@click.argument("venv", type=click.Path(path_type=Path, resolve_path=True))
@click.argument("picture", required=False, type=click.Path(path_type=Path))
def main(venv: Path, picture: Path | None) -> None:
    if not venv.exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin/pip", "install", "--quiet", "-r", HERE / "requirements.txt"], check=True)
    with ExitStack() as stack:
        folder, superset = Path(stack.enter_context(TemporaryDirectory())), venv / "bin/superset"
        os.environ |= {"STPME_PASSWORD": PASSWORD, "SUPERSET_HOME": str(folder), "SCARF_ANALYTICS": "false"}
        os.environ["SUPERSET_CONFIG_PATH"] = str(HERE / "superset_config.py")

        def start(*command: object, **options: object) -> subprocess.Popen:
            process = stack.enter_context(subprocess.Popen(command, text=True, **options))
            stack.callback(process.terminate)
            return process

        db, admin = folder / "city.duckdb", f"--username admin --password {PASSWORD} --email a@example.org"
        subprocess.run([*STPME, "demo", db], check=True, capture_output=True)
        subprocess.run([*STPME, "sql", db, VIEWS], check=True)
        for command in ("db upgrade", f"fab create-admin {admin} --firstname A --lastname A", "init"):
            subprocess.run([superset, *command.split()], check=True, capture_output=True)
        server = start(*STPME, "serve", db, "--port", "0", stderr=subprocess.PIPE)
        port = re.search(r"port=(\d+)", server.stderr.readline())
        with socket.create_server(("127.0.0.1", 0)) as free:
            web = free.getsockname()
        process = start(superset, "run", "-h", web[0], "-p", str(web[1]), stderr=subprocess.DEVNULL)
        while process.poll() is None and socket.socket().connect_ex(web):
            time.sleep(1)
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--enable-unsafe-swiftshader"]
        browser = stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=shutil.which("chromium"), args=flags
        )
        page = browser.new_page(
            locale="en-US", base_url=f"http://{web[0]}:{web[1]}", viewport={"width": 1400, "height": 860}
        )
        look_around(page, port[1], picture)


if __name__ == "__main__":
    main()
