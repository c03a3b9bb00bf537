"""Choosing the test trips, and scoring one model after another on them."""

from collections.abc import Iterator

import msgspec

from stpme_db.destinations.methods import method_named, method_names
from stpme_db.destinations.predictors import DestinationPredictor
from stpme_db.destinations.stages import stored_options
from stpme_db.engine.handles import Handle
from stpme_db.engine.job import Job
from stpme_db.engine.store import Header, find_header, headers_of
from stpme_db.evaluation.options import USUAL_HOLDOUT, EvaluateOptions
from stpme_db.evaluation.rehearsal import rehearsed
from stpme_db.options import TrainOptions
from stpme_db.training_trips import prepare_trips
from stpme_db.udfs.errors import UsageError

SHARES = (0.1, 0.3, 0.5, 0.7, 0.9)


def scored(job: Job, options: EvaluateOptions, methods: list[str] | None = None) -> Iterator[Header]:
    """Score the stored model on the job's `source` or, with a holdout, train and score each method. Nothing is stored.

    Each model is yielded while its tables and its $predictor live, and the job has the tables `test_trips` and
    `figures`. Naming `methods` implies a holdout.
    """
    if methods or options.compare or options.method:
        options = msgspec.structs.replace(options, holdout=options.holdout or USUAL_HOLDOUT)
    header = stored_model(job, options)
    methods = methods or _methods(options, header)
    timezone = prepare_trips(job, header.timezone if header else None)
    job.variables |= msgspec.structs.asdict(options)
    _choose_test_trips(job, options)
    if header and not options.holdout:
        yield from _score(job, header)
        return
    for method in methods:
        usual = TrainOptions(options.source, options.model, method, timezone)
        like = stored_options(header, options.source) if header and header.method == method else usual
        with rehearsed(job, like) as rehearsal:
            yield from _score(job, rehearsal)


def stored_model(job: Job, options: EvaluateOptions) -> Header | None:
    """A holdout needs no model, but a name that the caller chose must be that of one."""
    try:
        return find_header(headers_of(job), options.model, "destinations")
    except UsageError:
        if (options.holdout or options.compare or options.method) and options.model == EvaluateOptions().model:
            return None
        raise


def _methods(options: EvaluateOptions, header: Header | None) -> list[str]:
    if options.compare and options.method:
        raise UsageError("compare scores every method, so give either it or method")
    if options.method:
        method_named(options.method)
    return method_names() if options.compare else [options.method or (header or TrainOptions()).method]


def _choose_test_trips(job: Job, options: EvaluateOptions) -> None:
    """Make the job's table `test_trips`, and leave in its `source` only the trips to train on."""
    counts = job.row("evaluation/test_trips")
    if not counts["candidates"]:
        raise UsageError(f"no trip in {options.source} is finished, so there are no destinations to score against")
    if options.holdout and not counts["earlier"]:
        raise UsageError(f"a holdout of {options.holdout:g} leaves no finished trip in {options.source} to train on")
    job.variables["candidates"] = counts["candidates"]
    job.run("evaluation/earlier_trips")
    job.run("metres")
    job.run("evaluation/scores")


def _score(job: Job, header: Header) -> Iterator[Header]:
    """Add a model's rows to the job's table `figures`, and yield it while its $predictor lives."""
    job.report(f"Scoring {header.method}", 0)
    job.variables["model"] = header.model
    predictor = Handle(DestinationPredictor(job, header))
    job.variables |= {"predictor": predictor.number, "grid": job.lend(predictor.value.basis.grids["destination"].grid)}
    job.run("evaluation/warm_up").fetchall()
    for done, share in enumerate(SHARES, 1):
        job.run("evaluation/score", share=share)
        job.report(f"Scoring {header.method}", done / len(SHARES))
    job.run("evaluation/figures", method=header.method)
    yield header
