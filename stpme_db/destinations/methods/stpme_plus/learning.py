"""The stage of training that stpme_plus adds to the paper's: from a sample of the trips to weights."""

import numpy as np

from stpme_db.destinations.methods.stpme_plus.cells import CELLS_A_TRIP
from stpme_db.destinations.methods.stpme_plus.summary import Summary, summary_of, with_names
from stpme_db.destinations.methods.stpme_plus.tables import (
    TRAINING,
    read_ends,
    read_networks,
    read_past_trips,
    read_remembered_trips,
    read_setting,
    write_networks,
)
from stpme_db.destinations.stages import Training
from stpme_db.destinations.tables import StoredModel, open_model, read_cells
from stpme_db.engine.names import name_parts
from stpme_db.engine.steps import Table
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

MOST_TRIPS, MOST_SAMPLED_FIXES = 500_000, 6_000_000  # in the sample
# The fixes kept of a typical trip. The features' shortest lag has no use for more; fewer leave room for more trips.
MOST_FIXES_A_TRIP, FEWEST_FIXES_A_TRIP = 40, 15
TRIPS_A_BATCH = 8192


def learn(training: Training, trajectory_space: Table) -> None:
    """Fill the method's tables, going on from what they hold, and keep the Summary in the settings."""
    job, model = training.job, training.model
    job.report("Learning where trips end")
    job.create(*TRAINING)
    stored = open_model(job, model)
    states, destinations = (read_cells(stored, name).grid for name in ("state", "destination"))
    ends, grid = read_ends(stored), job.register(destinations)
    thinned, summary = _draw_sample(training, trajectory_space, ends)
    trip_ends = job.make(TRAINING.trip_ends, thinned_sample=thinned, model=model, ends=grid)
    job.run(TRAINING.store_past_trips, trip_ends=trip_ends, model=model, remembered=PAST_TRIPS, most_trips=MOST_TRIPS)
    past, sample = _read_sample(stored, thinned, trip_ends)
    if new_trips := int(sample.is_new.sum()):
        space = StateSpace(states, clock_of(training.trips.timezone), training.options.timeslots)
        new_hours = fixes_by_hour(space.clock, sample.trips.ts[: sample.trips.offsets[new_trips]])
        summary = summary._replace(fixes_by_hour=(new_hours + summary.fixes_by_hour).tolist())
        networks, setting = read_networks(stored, summary, len(ends)), read_setting(stored, space, summary)
        start = Start(setting, ends, past, networks, summary.calibration, summary.trips)
        calibration = fit(start, sample, job.threads())
        write_networks(stored, networks)
        most_fixes = MOST_MOMENTS if calibration.neighbour_share > 0 else 0
        latest = job.make(TRAINING.remembered, thinned_sample=thinned, model=model, ends=grid, most_fixes=most_fixes)
        job.run(TRAINING.store_remembered, remembered=latest, model=model)
        training.settings["stpme_plus"] = with_names(summary.after_learning(new_trips, calibration))


def _draw_sample(training: Training, trajectory_space: Table, ends: Records) -> tuple[Table, Summary]:
    """The table thinned_sample, and the stored summary or that of a model yet to be trained."""
    job, found = training.job, training.measures
    durations = job.row(TRAINING.durations, trajectory_space=trajectory_space)
    stored = summary_of(training.settings) if training.adding else None
    trip_s = stored.scales.trip_s if stored else max(durations["median_s"], 1.0)
    least_gap_s = trip_s / MOST_FIXES_A_TRIP
    kept_gap_s = min(max(durations["total_s"] / MOST_SAMPLED_FIXES, least_gap_s), trip_s / FEWEST_FIXES_A_TRIP)
    fixes = min(found.fixes, 2 * found.finished_trips + durations["total_s"] / kept_gap_s)
    share = min(MOST_TRIPS / found.finished_trips, MOST_SAMPLED_FIXES / fixes, 1.0)
    thinned = training.trips.gather(
        lambda job, trips: job.make(TRAINING.thinned_sample, training_trips=trips, share=share, gap_s=kept_gap_s)
    )
    if stored:
        return thinned, stored
    trip_m, measures = max(found.typical_m, 10.0), job.row(TRAINING.sample_measures, thinned_sample=thinned)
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
    return thinned, Summary(scales, embeddings_for(job.count(thinned)))


def _wait_s(training: Training) -> float:
    """Where stops end the trips, a vehicle that has arrived is on its trip until it has stood for a stop's length."""
    job, options = training.job, training.options
    if options.wait_s is not None or 2 * training.measures.trips_cut_at_stops <= training.measures.trips:
        return float(options.wait_s or 0)
    if not job.gives_rows("FROM stpme_trips_tables"):
        return USUAL_STOP_S
    loaded, name = Table("stpme_trips_tables"), name_parts(options.source)[-1]  # a temporary model has no such table
    return job.row(TRAINING.stop_s, trips_tables=loaded, table_name=name)["stop_s"] or USUAL_STOP_S


def _read_sample(stored: StoredModel, thinned: Table, trip_ends: Table) -> tuple[PastTrips, Sample]:
    """The new trips, then the remembered ones. The fixes stream into their arrays, so that they are held once."""
    job = stored.job
    (past, past_rows), old = read_past_trips(stored, trip_ends), read_remembered_trips(stored)
    fingerprints = past_rows["fingerprint"].to_numpy()
    rows = np.argsort(fingerprints, kind="stable")[np.count_nonzero(fingerprints < 0) :]
    room = job.row(TRAINING.sample_measures, thinned_sample=thinned)["fixes"] + len(old.trips.ts)
    offsets = [np.zeros(1, np.int64)]
    ts, lon, lat = np.empty(room, np.int64), np.empty(room), np.empty(room)

    def append(trips: Trajectories) -> None:
        fixes = slice(end := offsets[-1][-1], end + trips.offsets[-1])
        ts[fixes], lon[fixes], lat[fixes] = trips.ts, trips.lon, trips.lat
        offsets.append(end + trips.offsets[1:])

    sampled = job.query(TRAINING.sampled_trajectories, thinned_sample=thinned, trip_ends=trip_ends)
    for batch in sampled.to_arrow_reader(TRIPS_A_BATCH):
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
