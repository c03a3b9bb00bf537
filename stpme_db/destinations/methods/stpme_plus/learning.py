"""The stage of training that stpme_plus adds to the paper's: from a sample of the trips to weights."""

import numpy as np

from stpme_db.destinations.methods.stpme_plus.cells import CELLS_A_TRIP
from stpme_db.destinations.methods.stpme_plus.summary import Summary, summary_of, with_names
from stpme_db.destinations.methods.stpme_plus.tables import (
    SQL,
    read_ends,
    read_networks,
    read_past_trips,
    read_remembered_trips,
    read_setting,
    write_networks,
)
from stpme_db.destinations.stages import Training
from stpme_db.destinations.tables import read_cells
from stpme_db.engine.job import Job, sql_text
from stpme_db.engine.names import name_parts
from stpme_db.options import USUAL_STOP_S
from stpme_db.udfs.arrow_in import read_fields
from stpme_db.udfs.clock import clock_of
from stpme_db.udfs.jit import Records
from stpme_db.udfs.quadtree import FINEST_LEVEL
from stpme_db.udfs.sequences import StateSpace
from stpme_db.udfs.stpme_plus.fitting import MOST_MOMENTS, Sample, Start, embeddings_for, fit
from stpme_db.udfs.stpme_plus.history import PastTrips
from stpme_db.udfs.stpme_plus.hours import fixes_by_hour
from stpme_db.udfs.stpme_plus.layout import PAST_TRIPS, Scales
from stpme_db.udfs.trajectories import Trajectories

MOST_TRIPS, MOST_FIXES = 500_000, 6_000_000  # in the sample
# The fixes kept of a typical trip. The features' shortest lag has no use for more; fewer leave room for more trips.
MOST_FIXES_A_TRIP, FEWEST_FIXES_A_TRIP = 40, 15
TRIPS_A_BATCH = 8192


def learn(training: Training) -> None:
    """Fill the method's tables, going on from what they hold, and keep the Summary in the settings."""
    job = training.job
    job.report("Learning where trips end")
    job.create_all(SQL)
    states, destinations = (read_cells(job, name).grid for name in ("state", "destination"))
    ends, grid = read_ends(job), job.lend(destinations)
    summary = _draw_sample(training, ends)
    job.run(f"{SQL}/trip_ends", ends=grid)
    job.run(f"{SQL}/stpme_past_trips", remembered=PAST_TRIPS, most_trips=MOST_TRIPS)
    past, sample = _read_sample(job)
    if new_trips := int(sample.is_new.sum()):
        space = StateSpace(states, clock_of(training.timezone), training.options.timeslots)
        new_hours = fixes_by_hour(space.clock, sample.trips.ts[: sample.trips.offsets[new_trips]])
        summary = summary._replace(fixes_by_hour=(new_hours + summary.fixes_by_hour).tolist())
        networks, setting = read_networks(job, summary, len(ends)), read_setting(job, space, summary)
        start = Start(setting, ends, past, networks, summary.calibration, summary.trips)
        calibration = fit(start, sample, job.threads())
        write_networks(job, networks)
        job.run(f"{SQL}/stpme_remembered_trips", ends=grid, most_fixes=MOST_MOMENTS * (calibration.neighbour_share > 0))
        training.settings["stpme_plus"] = with_names(summary.after_learning(new_trips, calibration))


def _draw_sample(training: Training, ends: Records) -> Summary:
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
    trip_m, measures = max(found.typical_m, 10.0), job.row(f"{SQL}/sample_measures")
    training.settings["wait_s"] = _wait_s(training)
    scales = Scales(
        trip_m=trip_m,
        trip_s=trip_s,
        gap_s=max(measures["gap_s"], least_gap_s),
        level=min(max(found.level(trip_m / CELLS_A_TRIP), 2), FINEST_LEVEL - 5),
        end_spread_m=min(float(np.median(np.repeat(ends["spread_m"], ends["trips"]))), trip_m / 40),
        listed_s=measures["interval_s"],
        wait_s=training.settings["wait_s"],
    )
    return Summary(scales, embeddings_for(job.count("thinned_sample")))


def _wait_s(training: Training) -> float:
    """Where stops end the trips, a vehicle that has arrived is on its trip until it has stood for a stop's length."""
    job, options = training.job, training.options
    if options.wait_s is not None or 2 * training.scales.trips_cut_at_stops <= training.scales.trips:
        return float(options.wait_s or 0)
    if not job.gives_rows("FROM stpme_trips_tables"):
        return USUAL_STOP_S
    return job.row(f"{SQL}/stop_s", table_name=name_parts(options.source)[-1])["stop_s"] or USUAL_STOP_S


def _read_sample(job: Job) -> tuple[PastTrips, Sample]:
    """The new trips, then the remembered ones. The fixes stream into their arrays, so that they are held once."""
    (past, trip_ends), old = read_past_trips(job, "trip_ends"), read_remembered_trips(job)
    fingerprints = trip_ends["fingerprint"].to_numpy()
    rows = np.argsort(fingerprints, kind="stable")[np.count_nonzero(fingerprints < 0) :]
    room, offsets = job.row(f"{SQL}/sample_measures")["fixes"] + len(old.trips.ts), [np.zeros(1, np.int64)]
    ts, lon, lat = np.empty(room, np.int64), np.empty(room), np.empty(room)

    def append(trips: Trajectories) -> None:
        fixes = slice(end := offsets[-1][-1], end + trips.offsets[-1])
        ts[fixes], lon[fixes], lat[fixes] = trips.ts, trips.lon, trips.lat
        offsets.append(end + trips.offsets[1:])

    for batch in job.con.sql(sql_text(f"{SQL}/read/sample")).to_arrow_reader(TRIPS_A_BATCH):
        starts, fields = read_fields(batch["traj"])
        append(Trajectories(starts, fields["ts"].view("int64"), fields["lon"], fields["lat"]))
    append(old.trips)
    return past, Sample(
        Trajectories(np.concatenate(offsets), ts, lon, lat),
        np.append(past.object_key[rows], old.objects),
        np.append(past.cell[rows], old.end_cells),
        np.arange(len(rows) + len(old.objects)) < len(rows),
        rows,
    )
