"""The stages of training that stpme_plus adds to the paper's."""

import math

import numpy as np

from stpme_db.job import Job, sql_text
from stpme_db.methods.stpme_plus.tables import SQL, past_trips_of, read_ends, read_setting, write_networks
from stpme_db.model_tables import read_cells
from stpme_db.training import Training
from stpme_db.udfs.arrow_in import read_fields
from stpme_db.udfs.clock import clock_of
from stpme_db.udfs.jit import Ints
from stpme_db.udfs.quadtree import FINEST_LEVEL
from stpme_db.udfs.sequences import StateSpace
from stpme_db.udfs.stpme_plus.examples import FIXES_A_TRIP, thinned
from stpme_db.udfs.stpme_plus.features import Scales
from stpme_db.udfs.stpme_plus.fitting import MOST_CELLS, fit, untrained_networks
from stpme_db.udfs.stpme_plus.history import REMEMBERED
from stpme_db.udfs.trajectories import Trajectories

CELLS_A_TRIP = 3  # a typical trip is this many of the smallest destination cells long
MOST_TRIPS, MOST_FIXES = 1_000_000, 20_000_000  # in the sample
TRIPS_A_BATCH = 8192


def partition_destinations(training: Training) -> None:
    """Draw the grid 'destination', and again more coarsely while that brings it nearer to MOST_CELLS."""
    split_at, before = max(round(math.sqrt(training.scales.finished_trips) / 4), 2), math.inf
    while True:
        training.partition("destination", "ends", split_at, training.scales.typical_m / CELLS_A_TRIP)
        cells = read_cells(training.job, "destination").grid.size
        if cells <= MOST_CELLS or cells == before:
            return
        training.job.run(f"{SQL}/drop_destinations")
        split_at, before = math.ceil(1.2 * split_at * (cells / MOST_CELLS) ** 1.5), cells


def learn(training: Training) -> None:
    """Fill stpme_weights and stpme_past_trips, and add to the settings what reading them back needs."""
    job, scales = training.job, _scales(training)
    job.report("Learning where trips end")
    states, destinations = (read_cells(job, name).grid for name in ("state", "destination"))
    job.run(
        f"{SQL}/sample",
        ends=job.lend(destinations),
        gap_s=scales.trip_s / FIXES_A_TRIP,
        most_trips=MOST_TRIPS,
        most_fixes=MOST_FIXES,
    )
    job.run(f"{SQL}/stpme_past_trips", remembered=REMEMBERED)
    space = StateSpace(states, clock_of(training.timezone), training.options.timeslots)
    setting, ends = read_setting(job, space, scales), read_ends(job)
    sample = job.table(f"{SQL}/read/past_trips", table="plus_sample")
    trips, order = _read_fixes(job, scales, sample["trip"].to_numpy())

    networks = untrained_networks(len(sample), len(ends))
    (threads,) = job.con.execute("SELECT current_setting('threads')").fetchall()[0]
    calibration = fit(networks, setting, ends, past_trips_of(sample), trips, order, threads)
    write_networks(job, networks)
    training.settings |= {"sampled_trips": len(sample), "scales": scales._asdict()}
    training.settings |= {name: part._asdict() for name, part in calibration._asdict().items()}


def _scales(training: Training) -> Scales:
    pace, trip_m = training.job.row(f"{SQL}/pace"), max(training.scales.typical_m, 10.0)
    trip_s, level = max(pace["trip_s"], 1.0), training.scales.level(trip_m / CELLS_A_TRIP)
    return Scales(trip_m, trip_s, max(pace["gap_s"], trip_s / FIXES_A_TRIP), min(max(level, 2), FINEST_LEVEL - 5))


def _read_fixes(job: Job, scales: Scales, wanted: Ints) -> tuple[Trajectories, Ints]:
    """The sample's trips, thinned as they stream in, and the place among them of each of `wanted`."""
    names, sizes, columns = [], [], []
    for batch in job.con.sql(sql_text(f"{SQL}/read/fixes")).to_arrow_reader(TRIPS_A_BATCH):
        offsets, fields = read_fields(batch["traj"])
        given = Trajectories(
            offsets, np.array(fields["ts"].view("int64")), np.array(fields["lon"]), np.array(fields["lat"])
        )
        kept = thinned(given, np.arange(len(batch)), scales)
        names.append(batch["trip"].to_numpy())
        sizes.append(np.diff(kept.offsets))
        columns.append(kept[1:])
    trips = Trajectories(
        np.append(0, np.cumsum(np.concatenate(sizes))), *map(np.concatenate, zip(*columns, strict=True))
    )
    order = np.empty(len(wanted), np.int64)
    order[np.argsort(wanted)] = np.argsort(np.concatenate(names))
    return trips, order
