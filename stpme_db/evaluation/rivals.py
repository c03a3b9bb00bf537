"""Scoring the guesses that a model has to beat: the last fix, and nearest neighbours."""

from typing import NamedTuple

from stpme_db.engine.job import Job
from stpme_db.engine.names import name_parts, quoted
from stpme_db.engine.store import Header
from stpme_db.evaluation.neighbours import LOOK_BACK, Neighbours, Sizes, Space, moments_of, validated_sizes
from stpme_db.udfs.arrow_in import read_trajectories
from stpme_db.udfs.clock import clock_of

MOST_PAST_TRIPS, MOST_MOMENTS = 500_000, 1_000_000
MOMENTS_A_TRIP = 20  # of the median duration; more would only add near copies from the same trip
BATCH_TRIPS = 1024
LEAST_FOUND, NEARLY_ALL = 0.5, 0.98  # of the model's trips: with fewer, the rival would be too easy to beat


class Rival(NamedTuple):
    """Nearest neighbours, ready to answer."""

    space: Space
    neighbours: Neighbours
    sizes: Sizes
    threads: int


def score_rivals(job: Job, stored: Header | None, hit_m: float) -> list[str]:
    """Make the job's table `rival_scores`, and return notes. `stored` is the model scored, or None in a holdout."""
    job.report("Scoring nearest neighbours")
    has_trips, notes = _find_past_trips(job, stored)
    rival = fit_neighbours(job, hit_m) if has_trips else None
    job.run("evaluation/rival_scores", rival=rival and job.lend(rival))
    job.con.execute("DROP TABLE past_trips")
    return notes


def fit_neighbours(job: Job, hit_m: float) -> Rival:
    """Nearest neighbours among the job's `past_trips`."""
    scales = job.row("evaluation/past_scales")
    space = Space(scales["lon"], scales["lat"], LOOK_BACK * scales["typical_s"])
    batches = job.con.sql("SELECT traj FROM past_trips").to_arrow_reader(BATCH_TRIPS)
    every_s = max(scales["typical_s"] / MOMENTS_A_TRIP, scales["total_s"] / MOST_MOMENTS)
    past = moments_of((read_trajectories(batch["traj"]).trajectories for batch in batches), space, every_s)
    sizes = validated_sizes(past, hit_m)
    return Rival(space, Neighbours(past, hit_m), sizes, job.threads())


def _find_past_trips(job: Job, stored: Header | None) -> tuple[bool, list[str]]:
    """Make the job's table `past_trips`: those that the model learnt from, and that began before all the test trips.

    A stored model does not keep its trips' fixes, so they are looked for in the source and then in its own table.
    """
    counts = job.row("evaluation/past_trips", most=MOST_PAST_TRIPS)
    learnt, earlier, found = counts["learnt"], counts["earlier"], counts["found"]
    if earlier < LEAST_FOUND * learnt:
        return False, ["no nearest neighbours, as the model's trips are not earlier than these"]
    if stored and stored.source and found < earlier:
        parts = name_parts(stored.source)
        job.tables["own_table"] = table = quoted(*([job.database, "main", *parts] if len(parts) == 1 else parts))
        if job.gives_rows(f"SELECT stpme_length_m(traj) FROM {table} LIMIT 1"):
            found = job.row("evaluation/more_past_trips", clock=job.lend(clock_of(stored.timezone)))["found"]
    if found < LEAST_FOUND * learnt:
        return False, ["no nearest neighbours, as the trips that the model learnt from are no longer in their table"]
    fewer = f"nearest neighbours had only {found:,} of the model's {learnt:,} trips"
    return True, [fewer] if found < NEARLY_ALL * learnt else []
