"""The UDFs on trajectories that need no model. They give NULL for one with no usable fix."""

import numpy as np
import pyarrow as pa

from stpme_db.engine.handles import resolve
from stpme_db.extension.catalog import udf
from stpme_db.udfs import measures
from stpme_db.udfs.arrow_in import read_fields, read_floats, read_trajectories
from stpme_db.udfs.arrow_out import lists, structs, timestamps, with_nulls
from stpme_db.udfs.clock import UTC_CLOCK, Clock
from stpme_db.udfs.errors import Problem, UsageError
from stpme_db.udfs.hashing import fingerprint_trips


@udf("STRUCT(traj STRUCT(ts TIMESTAMPTZ, lon DOUBLE, lat DOUBLE)[], fingerprint BIGINT, reach_m DOUBLE)", constants=1)
def stpme_clean_trip(clock: int | None, traj: pa.Array) -> pa.Array:
    trips, _, problems = read_trajectories(traj, resolve(clock, Clock) if clock else UTC_CLOCK)
    fingerprints, reaches_m = np.empty(len(trips.offsets) - 1, np.int64), np.empty(len(trips.offsets) - 1)
    fingerprint_trips(trips, fingerprints)
    measures.measure_reaches(trips, reaches_m)
    fixes = lists(trips.offsets, structs(ts=timestamps(trips.ts), lon=trips.lon, lat=trips.lat))
    return with_nulls(structs(traj=fixes, fingerprint=fingerprints, reach_m=reaches_m), problems)


@udf("DOUBLE")
def stpme_length_m(traj: pa.Array) -> pa.Array:
    trips, _, problems = read_trajectories(traj)
    lengths_m = np.empty(len(trips.offsets) - 1)
    measures.measure_lengths(trips, lengths_m)
    return with_nulls(pa.array(lengths_m), problems)


@udf("BLOB")
def stpme_line_wkb(traj: pa.Array) -> pa.Array:
    trips, _, problems = read_trajectories(traj)
    offsets, wkb = measures.lines_as_wkb(trips)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(wkb)]
    return with_nulls(pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers), problems)


@udf("BIGINT[]")
def stpme_prefix_positions(traj: pa.Array, share: pa.Array) -> pa.Array:
    """The list positions, from 1 and in time order, of the fixes in the first `share` of each trip's duration."""
    shares = read_floats(share)
    if ((shares < 0) | (shares > 1)).any():
        raise UsageError("share must be from 0 to 1, such as 0.5 for the first half of the trip")
    trips, sources, problems = read_trajectories(traj)
    usable = problems == Problem.NONE
    counts = np.empty(len(trips.offsets) - 1, np.int64)
    measures.count_first_shares(trips, shares[usable], counts)
    offsets = np.append(0, np.cumsum(counts))
    positions = np.arange(offsets[-1]) - np.repeat(offsets[:-1], counts)
    if not isinstance(sources, slice):
        firsts = read_fields(traj)[0][:-1][usable]
        positions = sources[positions + np.repeat(trips.offsets[:-1], counts)] - np.repeat(firsts, counts)
    return with_nulls(lists(offsets, positions + 1), problems)
