"""Scoring one model after another on the same queries."""

from collections.abc import Iterator, Mapping

import msgspec

from stpme_db.destinations.methods import method_named, method_names
from stpme_db.destinations.predictors import DestinationPredictor
from stpme_db.destinations.stages import stored_options
from stpme_db.engine.handles import Handle
from stpme_db.engine.job import Job
from stpme_db.engine.store import Header, find_header, headers_of
from stpme_db.evaluation.options import USUAL_HOLDOUT, EvaluateOptions
from stpme_db.evaluation.queries import make_queries, read_groups
from stpme_db.evaluation.rehearsal import rehearsed
from stpme_db.evaluation.rivals import score_rivals
from stpme_db.evaluation.split import split_trips
from stpme_db.options import TrainOptions
from stpme_db.training_trips import prepare_trips
from stpme_db.udfs.errors import UsageError


def scored(job: Job, options: EvaluateOptions) -> Iterator[Header]:
    """Score the stored model on the job's `source` or, with a holdout, train and score each method. Nothing is stored.

    Each model is yielded while its tables and its $predictor live, and the job has the tables `test_trips` and
    `figures`.
    """
    if options.every_s and options.protocol == "shares":
        raise UsageError("every_s is for asking by the clock, so give either it or protocol := 'shares'")
    if options.compare or options.method:
        options = msgspec.structs.replace(options, holdout=options.holdout or USUAL_HOLDOUT)
    header = stored_model(job, options)
    methods = _methods(options, header)
    timezone = prepare_trips(job, header.timezone if header else None)
    job.variables |= msgspec.structs.asdict(options)
    read_groups(job, options, timezone)
    split = split_trips(job, options, header)
    stored = None if split.holdout else header
    ticks = make_queries(job, options)
    job.run("metres")
    job.run("evaluation/errors")
    notes = [*split.notes, *ticks.notes, *score_rivals(job, stored, options.hit_m)]
    described = {"holdout": split.holdout, "scored": split.scored, "every_s": ticks.every_s, "notes": notes}
    if stored:
        yield from _score(job, stored, described)
        return
    for method in methods:
        usual = TrainOptions(options.source, options.model, method, timezone)
        like = stored_options(header, options.source) if header and header.method == method else usual
        with rehearsed(job, like) as rehearsal:
            yield from _score(job, rehearsal, described)


def stored_model(job: Job, options: EvaluateOptions) -> Header | None:
    """A holdout needs no model, but a name that the caller chose must be that of one."""
    headers = headers_of(job)
    try:
        return find_header(headers, options.model, "destinations")
    except UsageError:
        has_none = options.holdout is None and not any(header.part == "destinations" for header in headers)
        holds_out = options.holdout or options.compare or options.method or has_none
        if holds_out and options.model == EvaluateOptions().model:
            return None
        raise


def _methods(options: EvaluateOptions, header: Header | None) -> list[str]:
    if options.compare and options.method:
        raise UsageError("compare scores every method, so give either it or method")
    if options.method:
        method_named(options.method)
    return method_names() if options.compare else [options.method or (header or TrainOptions()).method]


def _score(job: Job, header: Header, described: Mapping[str, object]) -> Iterator[Header]:
    """Add a model's rows to the job's table `figures`, and yield it while its $predictor lives."""
    job.report(f"Scoring {header.method}")
    job.variables["model"] = header.model
    predictor = Handle(DestinationPredictor(job, header))
    job.variables |= {"predictor": predictor.number, "grid": job.lend(predictor.value.basis.grids["destination"].grid)}
    job.run("evaluation/warm_up").fetchall()
    job.run("evaluation/scores")
    job.run("evaluation/figures", method=header.method, **described)
    yield header
