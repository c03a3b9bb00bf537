"""GPX: the points of its tracks. Routes and waypoints are plans and places, not fixes."""

from collections.abc import Iterator
from xml.etree import ElementTree

import pyarrow as pa

from stpme_db.engine.job import Job
from stpme_db.loading.layouts import FILE, SourceLayout, column
from stpme_db.loading.options import LoadOptions
from stpme_db.loading.readers import Reader
from stpme_db.udfs.errors import UsageError

COLUMNS = ["track", "time", "lon", "lat", "course", "speed_mps"]
SCHEMA = pa.schema([(FILE, pa.int64()), *((name, pa.string()) for name in COLUMNS)])
POINTS_AT_A_TIME = 1_000_000


def read_gpx(job: Job, files: list[str], _options: LoadOptions) -> Iterator[SourceLayout]:
    first, points = 0, list[tuple[object, ...]]()
    for i, file in enumerate(files):
        points += [(i - first, *point) for point in _points(file)]
        if points and (len(points) >= POINTS_AT_A_TIME or i == len(files) - 1):
            table = pa.table(list(zip(*points, strict=True)), schema=SCHEMA)
            columns = {name: column(name) for name in COLUMNS if name == "time" or table[name].null_count < len(table)}
            columns["track_id"] = columns.pop("track")
            yield SourceLayout(
                files[first : i + 1], job.con.from_arrow(table), columns, is_track=True, utc_reason="as in all GPX"
            )
            first, points = i + 1, []


def _points(file: str) -> Iterator[tuple[str | None, ...]]:
    track = 1
    try:
        with pa.input_stream(file) as stream:
            for _, element in ElementTree.iterparse(stream):
                tag = element.tag.rpartition("}")[2]
                if tag == "trkpt":
                    texts = {child.tag.rpartition("}")[2]: child.text for child in element.iter()}
                    time, course, speed = texts.get("time"), texts.get("course"), texts.get("speed")
                    yield str(track), time, element.get("lon"), element.get("lat"), course, speed
                if tag in ("trkpt", "trk"):
                    track += tag == "trk"
                    element.clear()
    except (ElementTree.ParseError, OSError) as error:
        raise UsageError(f"{file} cannot be read as GPX: {error}") from None


READER = Reader("GPX", ("gpx",), read_gpx)
