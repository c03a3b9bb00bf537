"""Why the road model cannot answer for one row."""

from stpme_db.udfs.errors import PROBLEM_TEXTS

MAX_OFF_ROAD_M = 200.0
MAX_AHEAD_S = 3 * 3600

# Numbered on from the problems of cleaning.
OFF_ROAD, GAP, NO_TS, TOO_EARLY, TOO_LATE, NO_PLACE, PLACE_OFF_ROAD, UNREACHABLE = range(16, 24)

ROAD_PROBLEM_TEXTS = PROBLEM_TEXTS | {
    OFF_ROAD: f"no road is within {MAX_OFF_ROAD_M:.0f} m of the fixes that the answer needs",
    GAP: "no road joins the fixes before and after this row in the time between them",
    NO_TS: "the time asked for is NULL or infinite",
    TOO_EARLY: "the time asked for is before the first fix",
    TOO_LATE: f"the time asked for is more than {MAX_AHEAD_S // 3600} hours after the last fix",
    NO_PLACE: "the place asked for is NULL, or not a longitude and a latitude",
    PLACE_OFF_ROAD: f"no road is within {MAX_OFF_ROAD_M:.0f} m of the place to reach",
    UNREACHABLE: "no road within reach leads from the last fix to the place",
}
