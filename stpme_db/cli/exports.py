"""The result of a query as a file for a spreadsheet or a map."""

import re
from pathlib import Path

from duckdb import CaseExpression, ConstantExpression, DuckDBPyRelation, Expression, FunctionExpression, SQLExpression
from duckdb.sqltypes import DuckDBPyType

from stpme_db.udfs.errors import UsageError

FORMULA = r"^(\s*[=+@-]|[\t\r])"
FEATURE = "json_object('type', 'Feature', 'geometry', ST_AsGeoJSON(geometry)::JSON, 'properties', properties)"
NUMBER = r"-\d+(\.\d+)?"

Column = tuple[str, DuckDBPyType, Expression]


def write_csv(result: DuckDBPyRelation, path: Path) -> None:
    """Text that a spreadsheet would run as a formula, such as =1+1, gets an apostrophe in front."""
    columns = [
        (_as_text(value) if kind.id in ("varchar", "enum", "blob", "union", "variant") else value).alias(
            "'" * bool(re.match(FORMULA, name)) + name
        )
        for name, kind, value in _columns(result)
    ]
    result.select(*columns).write_csv(str(path), sep="\t" if path.suffix.lower() == ".tsv" else ",")


def write_parquet(result: DuckDBPyRelation, path: Path) -> None:
    result.write_parquet(str(path))


def write_geoparquet(result: DuckDBPyRelation, path: Path) -> None:
    geometry, others = _geometry(result)
    result.select(*(value.alias(name) for name, _, value in others), geometry.alias("geometry")).write_parquet(
        str(path)
    )


def write_geojson(result: DuckDBPyRelation, path: Path) -> None:
    geometry, others = _geometry(result)
    fields = [part for name, kind, value in others for part in (ConstantExpression(name), _as_json(value, kind))]
    features = result.select(geometry.alias("geometry"), FunctionExpression("json_object", *fields).alias("properties"))
    batches = features.select(FEATURE).to_arrow_reader(10_000)
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [\n')
        for i, batch in enumerate(batches):
            file.write(",\n" * (i > 0) + ",\n".join(batch[0].to_pylist()))
        file.write("\n]}\n")


def _columns(result: DuckDBPyRelation) -> list[Column]:
    """The result's columns, referred to by position, since two may have the same name."""
    named = zip(result.columns, result.types, strict=True)
    return [(name, kind, SQLExpression(f"#{i}")) for i, (name, kind) in enumerate(named, 1)]


def _geometry(result: DuckDBPyRelation) -> tuple[Expression, list[Column]]:
    """What to draw for each row: its GEOMETRY, else its lon and lat, else its traj. Then the other columns."""
    columns = _columns(result)
    named = {name.lower(): value for name, _, value in columns}
    drawn = next((name.lower() for name, kind, _ in columns if kind.id == "geometry"), None)
    if drawn:
        geometry = named[drawn]
    elif "lon" in named and "lat" in named:
        text = FunctionExpression("format", ConstantExpression("POINT({} {})"), named["lon"], named["lat"])
        geometry = text.cast("GEOMETRY")
    elif "traj" in named:
        drawn, geometry = "traj", FunctionExpression("trajectory_geometry", named["traj"])
    else:
        raise UsageError("a map file needs a GEOMETRY column, the columns lon and lat, or the column traj")
    return geometry, [column for column in columns if column[0].lower() not in (drawn, "geometry")]


def _as_text(value: Expression) -> Expression:
    text = value.cast("VARCHAR")
    is_formula = FunctionExpression("regexp_matches", text, ConstantExpression(FORMULA))
    is_number = FunctionExpression("regexp_full_match", text, ConstantExpression(NUMBER))
    escaped = FunctionExpression("concat", ConstantExpression("'"), text)
    return CaseExpression(is_formula & ~is_number, escaped).otherwise(text)


def _as_json(value: Expression, kind: DuckDBPyType) -> Expression:
    """JSON has no NaN, and maps know a time only in ISO 8601's strict form."""
    if kind.id in ("double", "float"):
        return CaseExpression(FunctionExpression("isfinite", value), value)
    if kind.id == "timestamp with time zone":
        in_utc = FunctionExpression("timezone", ConstantExpression("UTC"), value)
        return FunctionExpression("strftime", in_utc, ConstantExpression("%Y-%m-%dT%H:%M:%S.%gZ"))
    return value
