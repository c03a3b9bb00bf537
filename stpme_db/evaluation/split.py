"""Choosing the trips to score, so that the figures do not flatter the model."""

from typing import NamedTuple

from stpme_db.engine.job import Job
from stpme_db.engine.store import Header
from stpme_db.evaluation.options import USUAL_HOLDOUT, EvaluateOptions
from stpme_db.udfs.errors import UsageError

ENOUGH_UNSEEN_TRIPS = 200


class Split(NamedTuple):
    holdout: float | None  # None if the stored model is scored
    scored: str  # the same in words
    notes: list[str]


def split_trips(job: Job, options: EvaluateOptions, header: Header | None) -> Split:
    """Make the job's tables `test_trips` and `learnt_trips`. With a holdout, its `source` keeps the earlier trips."""
    finished = job.row("evaluation/finished_trips")["trips"]
    if not finished:
        raise UsageError(f"no trip in {options.source} is finished, so there are no destinations to score against")
    split = _for_stored_model(job, options, finished) if header and not options.holdout else None
    split = split or _hold_out(job, options, header)
    counts = job.row("evaluation/test_trips")
    if counts["trips"] < counts["candidates"]:
        sample = f"a fixed sample of {counts['trips']:,} of the {counts['candidates']:,} trips"
        split.notes.append(f"{sample}: raise max_trips for more")
    return split


def _for_stored_model(job: Job, options: EvaluateOptions, finished: int) -> Split | None:
    """Choose the trips that the model has not seen, if there are enough; of those, the later ones if they suffice."""
    counts = job.row("evaluation/unseen_trips")
    unseen, later = counts["unseen"], counts["later"]
    if options.holdout == 0 and unseen < finished:
        job.run("evaluation/candidates", with_seen=True, with_earlier=True)
        return Split(None, "the stored model, on trips of which it has seen some", [])
    enough = min(ENOUGH_UNSEEN_TRIPS, USUAL_HOLDOUT * finished)
    if unseen < enough:
        return None
    with_earlier = unseen == finished or later < enough
    job.run("evaluation/candidates", with_seen=False, with_earlier=with_earlier)
    chosen, notes = unseen if with_earlier else later, []
    if chosen < finished:
        notes.append(f"{finished - chosen:,} of the {finished:,} trips are left out, as they are not new to the model")
    if 2 * later < chosen:
        notes.append("most of the trips are no later than those that the model learnt from, which can flatter it")
    return Split(None, "the stored model, on trips that it has not seen", notes)


def _hold_out(job: Job, options: EvaluateOptions, header: Header | None) -> Split:
    holdout = options.holdout or USUAL_HOLDOUT
    if not job.row("evaluation/holdout", holdout=holdout)["earlier"]:
        raise UsageError(f"a holdout of {holdout:g} leaves no finished trip in {options.source} to train on")
    model = "a model like the stored one" if header and not (options.compare or options.method) else "a new model"
    return Split(holdout, f"{model}, on the latest {100 * holdout:g}% of the trips, trained on the rest", [])
