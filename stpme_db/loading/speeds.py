"""The unit of a column of speeds."""

import math
import re

from stpme_db.engine.job import Job
from stpme_db.loading.columns import words_of
from stpme_db.loading.roles import Roles

MPS = {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704, "knots": 1852 / 3600}
SPELLINGS = {"km/h": "kmh|kph|kmph|km hr?", "m/s": "mps|m s|ms", "mph": "mph", "knots": "kn|kts?|knots|sog"}
LEAST_STEPS = 10
TOLERANCE = 0.08  # a knot is 15% more than a mile an hour
STRAIGHTNESS = 1.03  # the way between two fixes is a little longer than the straight line


def speed_unit(job: Job, roles: Roles) -> str | None:
    """From the column's name, or else from how far the objects of the sheet just read really move."""
    for unit, spelling in SPELLINGS.items():
        if re.search(f" ({spelling}) ", words_of(roles.names["speed"])):
            return unit
    found = job.row("trips/reading/speed_ratio")
    if found["steps"] < LEAST_STEPS:
        return None
    misses = {unit: abs(math.log(found["ratio"] * mps / STRAIGHTNESS)) for unit, mps in MPS.items()}
    unit = min(misses, key=misses.__getitem__)
    return unit if misses[unit] < TOLERANCE * (1 if unit in ("mph", "knots") else 3) else None
