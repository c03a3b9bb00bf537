"""The stages of training that stpme_plus adds to the paper's."""

import math

import numpy as np

from stpme_db.destinations.methods.stpme_plus.tables import (
    SQL,
    Summary,
    past_trips_of,
    read_model,
    summary_of,
    with_names,
    write_networks,
)
from stpme_db.destinations.stages import Training
from stpme_db.destinations.tables import read_cells
from stpme_db.engine.job import Job, sql_text
from stpme_db.udfs.arrow_in import read_fields
from stpme_db.udfs.clock import clock_of
from stpme_db.udfs.quadtree import FINEST_LEVEL
from stpme_db.udfs.sequences import StateSpace
from stpme_db.udfs.stpme_plus.features import Scales
from stpme_db.udfs.stpme_plus.fitting import MOST_CELLS, Sample, fit, rows_for
from stpme_db.udfs.stpme_plus.history import REMEMBERED, PastTrips, earlier_spans
from stpme_db.udfs.trajectories import Trajectories

CELLS_A_TRIP = 3  # a typical trip is this many of the smallest destination cells long
MOST_TRIPS, MOST_FIXES = 500_000, 6_000_000  # in the sample
# The fixes kept of a typical trip. The features' shortest lag has no use for more; fewer leave room for more trips.
MOST_FIXES_A_TRIP, FEWEST_FIXES_A_TRIP = 40, 15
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
    """Fill stpme_weights and stpme_past_trips, going on from what they hold, and keep the Summary in the settings."""
    job = training.job
    job.report("Learning where trips end")
    summary = _draw_sample(training)
    states, destinations = (read_cells(job, name).grid for name in ("state", "destination"))
    for table in ("stpme_weights", "stpme_past_trips"):
        job.create(f"{SQL}/{table}")
    job.run(f"{SQL}/trip_ends", ends=job.lend(destinations))
    job.run(f"{SQL}/stpme_past_trips", remembered=REMEMBERED, most_trips=MOST_TRIPS)
    past, sample = _read_sample(job)
    if len(sample.spans):
        space = StateSpace(states, clock_of(training.timezone), training.options.timeslots)
        model = read_model(job, space, summary, past)
        calibration = fit(model, sample, summary.trips, job.threads())
        write_networks(job, model.networks)
        summary = summary._replace(trips=summary.trips + len(sample.spans), calibration=calibration)
    training.settings["stpme_plus"] = with_names(summary)


def _draw_sample(training: Training) -> Summary:
    """Make the job's table `thinned_sample`. Return the stored summary, or that of a model yet to be trained."""
    job, found = training.job, training.scales
    durations, stored = job.row(f"{SQL}/durations"), summary_of(training.settings) if training.adding else None
    trip_s = stored.scales.trip_s if stored else max(durations["median_s"], 1.0)
    least_gap_s = trip_s / MOST_FIXES_A_TRIP
    kept_gap_s = min(max(durations["total_s"] / MOST_FIXES, least_gap_s), trip_s / FEWEST_FIXES_A_TRIP)
    fixes = min(found.fixes, 2 * found.finished_trips + durations["total_s"] / kept_gap_s)
    share = min(MOST_TRIPS / found.finished_trips, MOST_FIXES / fixes, 1.0)
    training.gather("thinned_sample", share=share, gap_s=kept_gap_s)
    if stored:
        return stored
    trip_m, gap_s = max(found.typical_m, 10.0), max(job.row(f"{SQL}/sample_measures")["gap_s"], least_gap_s)
    level = min(max(found.level(trip_m / CELLS_A_TRIP), 2), FINEST_LEVEL - 5)
    return Summary(Scales(trip_m, trip_s, gap_s, level), rows=rows_for(job.count("thinned_sample")))


def _read_sample(job: Job) -> tuple[PastTrips, Sample]:
    """The fixes stream into their arrays, so that they are held once."""
    trip_ends = job.table(f"{SQL}/read/past_trips", table="trip_ends")
    past, fingerprints = past_trips_of(trip_ends), trip_ends["fingerprint"].to_numpy()
    places = np.argsort(fingerprints, kind="stable")[np.count_nonzero(fingerprints < 0) :]
    room, offsets = job.row(f"{SQL}/sample_measures")["fixes"], [np.zeros(1, np.int64)]
    ts, lon, lat = np.empty(room, np.int64), np.empty(room), np.empty(room)
    for batch in job.con.sql(sql_text(f"{SQL}/read/sample")).to_arrow_reader(TRIPS_A_BATCH):
        (starts, fields), end = read_fields(batch["traj"]), offsets[-1][-1]
        fixes = slice(end, end + starts[-1])
        ts[fixes], lon[fixes], lat[fixes] = fields["ts"].view("int64"), fields["lon"], fields["lat"]
        offsets.append(end + starts[1:])
    trips = Trajectories(np.concatenate(offsets), ts, lon, lat)
    return past, Sample(trips, past.cell[places].astype(np.int64), earlier_spans(past)[places])
