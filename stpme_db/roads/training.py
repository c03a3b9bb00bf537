"""Training the road model from raw trips, anew or on top of what it knows."""

from typing import Any

import pyarrow as pa

from stpme_db.engine import store
from stpme_db.engine.job import Job
from stpme_db.roads.tables import Learnt, read_model, read_untrained, write_model
from stpme_db.training_trips import prepare_trips
from stpme_db.udfs.errors import UsageError
from stpme_db.udfs.roads.arrow import read_tracks
from stpme_db.udfs.roads.problems import MAX_OFF_ROAD_M
from stpme_db.udfs.roads.tracks import Tracks
from stpme_db.udfs.roads.training import Learner


def train(job: Job, source: str | None, timezone: str, max_fixes: int) -> dict[str, Any]:
    """Learn from the job's table `source` alone, seal the part, and return a summary."""
    prepare_trips(job, timezone)
    job.report("Reading the road network")
    learnt = read_untrained(job, timezone)
    learner, tracks = _learner(job, learnt), _sample(job, learnt, max_fixes)
    learner.train(tracks)
    if not learner.matched_trips:
        raise UsageError(
            f"no trip has two fixes within {MAX_OFF_ROAD_M:.0f} m of connected roads; check that the network covers "
            "the trips, and that lon and lat are not swapped"
        )
    _seal(job, learnt, source, timezone, max_fixes, is_update=False)
    return {"trips": len(tracks.offsets) - 1, "matched_trips": learner.matched_trips, "fixes": len(tracks.ts)}


def retrain(job: Job, header: store.Header) -> None:
    """Train anew on the job's table `source`, with the stored network and options."""
    job.variables["model"] = header.model
    train(job, header.source, header.timezone, header.settings["max_fixes"])


def untrain(job: Job, header: store.Header) -> None:
    """Keep the network, and drop all that was learnt on it."""
    job.variables["model"] = header.model
    job.run("roads/train/forget")
    store.seal(job, "roads", "untrained", {}, header.timezone)


def update(job: Job, header: store.Header) -> int:
    """Go on learning from the trips in the job's table `source` that are new to the model; returns how many."""
    job.variables["model"] = header.model
    prepare_trips(job, header.timezone)
    ((trips,),) = job.run("roads/train/new_trips").fetchall()
    if trips:
        learnt, max_fixes = read_model(job, header), header.settings["max_fixes"]
        _learner(job, learnt).update(_sample(job, learnt, max_fixes))
        _seal(job, learnt, header.source, header.timezone, max_fixes, is_update=True)
    return trips


def _learner(job: Job, learnt: Learnt) -> Learner:
    return Learner(*learnt, job.threads(), job.report)


def _sample(job: Job, learnt: Learnt, max_fixes: int) -> Tracks:
    trips: pa.Table = job.table("roads/train/sample", most_fixes=max_fixes)
    return read_tracks(trips["traj"].combine_chunks(), learnt.model.roads.clock)[0]


def _seal(job: Job, learnt: Learnt, source: str | None, timezone: str, max_fixes: int, *, is_update: bool) -> None:
    job.report("Storing turns and weights")
    job.run("roads/stpme_road_trips", is_update=is_update)
    store.seal(job, "roads", "trained", write_model(job, learnt) | {"max_fixes": max_fixes}, timezone, source=source)
