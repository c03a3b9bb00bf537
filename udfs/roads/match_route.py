"""`match_route`: the likeliest path through the fixes, with a gap where no road joins them."""

from stpme_db.udfs.clock import SECOND
from stpme_db.udfs.jit import Bytes, Ints, Records, kernel
from stpme_db.udfs.roads.model import Roads
from stpme_db.udfs.roads.motion import build_lattice
from stpme_db.udfs.roads.observation import read_fixes, why_off_road
from stpme_db.udfs.roads.paths import trace_likeliest
from stpme_db.udfs.roads.problems import OFF_ROAD
from stpme_db.udfs.roads.route_rows import add_row, last_row, write_rows
from stpme_db.udfs.roads.tracks import Tracks
from stpme_db.udfs.roads.work import NONE, Work


@kernel
def match_routes(roads: Roads, work: Work, tracks: Tracks, rows: Records, offsets: Ints, problems: Bytes) -> None:
    """Write each trajectory's rows, and where they end. A lone fix between gaps is taken for an outlier."""
    state = work.state[0]
    state.rows = 0
    for t in range(len(problems)):
        start, origin_ts = tracks.offsets[t], tracks.ts[tracks.offsets[t]]
        read_fixes(roads, work, tracks, start, tracks.offsets[t + 1], start)
        first, last = build_lattice(roads, work, NONE)
        lone = NONE
        while first != NONE:
            if last > first:
                if state.rows > offsets[t]:
                    until_ts = origin_ts + round(work.fixes[first].s * SECOND)
                    add_row(work, rows, NONE, 0.0, last_row(work, rows).exit_ts, until_ts)
                write_rows(roads, work, 0, trace_likeliest(work, last), origin_ts, rows)
            lone = first
            first, last = build_lattice(roads, work, last)
        if state.rows == offsets[t] and lone != NONE:
            build_lattice(roads, work, lone - 1)
            write_rows(roads, work, 0, trace_likeliest(work, lone), origin_ts, rows)
        if state.rows == offsets[t]:
            problems[t] = why_off_road(roads, work, tracks.lon[start], tracks.lat[start], OFF_ROAD)
        offsets[t + 1] = state.rows
