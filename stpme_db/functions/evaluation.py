"""CALL evaluate_model."""

import time
from collections.abc import Callable
from typing import Any

import msgspec
import pyarrow as pa
from msgspec import Struct

from stpme_db.catalog import procedure, udf
from stpme_db.evaluation.options import USUAL_HOLDOUT, EvaluateOptions
from stpme_db.evaluation.rehearsal import rehearsed
from stpme_db.functions.predictions import ARRIVAL, RANKING, arrive, rank
from stpme_db.handles import Handle
from stpme_db.job import Job
from stpme_db.methods import method_named, method_names
from stpme_db.options import TrainOptions
from stpme_db.predictors import DestinationPredictor
from stpme_db.store import Header, find_header, headers_of
from stpme_db.training import stored_options
from stpme_db.trips import prepare_trips
from stpme_db.udfs.arrow_out import structs
from stpme_db.udfs.errors import UsageError

SHARES = (0.1, 0.3, 0.5, 0.7, 0.9)


class Evaluated(Struct):
    """sql/destinations/stpme_evaluations.sql says what each figure is."""

    method: str
    share: float | None
    trips: int
    coverage: float
    mean_miss_km: float
    last_fix_mean_miss_km: float
    median_miss_km: float
    last_fix_median_miss_km: float
    hit_at_1: float
    hit_at_k: float
    last_fix_hit: float
    cell_accuracy: float
    last_fix_cell_accuracy: float
    time_error_s: float
    last_fix_time_error_s: float
    ranked_time_error_s: float | None
    calibration_error: float | None
    within_radius: float | None
    within_times: float | None
    predict_us: float
    estimate_us: float
    holdout: float | None
    trained_on_trips: int
    note: str | None


@procedure(reads="table", writes="models")
def evaluate_model(job: Job, options: EvaluateOptions) -> list[Evaluated]:
    if options.compare or options.method:
        options = msgspec.structs.replace(options, holdout=options.holdout or USUAL_HOLDOUT)
    header = _stored_model(job, options)
    methods = _methods(options, header)
    timezone = prepare_trips(job, header.timezone if header else None)
    job.variables |= msgspec.structs.asdict(options)
    _choose_test_trips(job, options)
    if header and not options.holdout:
        _score(job, header)
    else:
        for method in methods:
            usual = TrainOptions(options.source, options.model, method, timezone)
            like = stored_options(header, options.source) if header and header.method == method else usual
            with rehearsed(job, like) as rehearsal:
                _score(job, rehearsal)
    if header and header.method in methods and job.row("evaluation/writable", database=job.database)["writable"]:
        job.run("destinations/stpme_evaluations", model=header.model, method=header.method, version=header.version)
    return msgspec.convert(job.table("evaluation/result").to_pylist(), list[Evaluated])


@udf(f"STRUCT(ranking {RANKING}[], predict_us DOUBLE, guess {ARRIVAL}, estimate_us DOUBLE)", constants=2)
def timed_answers(model: int, k: int, traj: pa.Array, object_id: pa.Array) -> pa.Array:
    """What predict_destination and estimate_arrival give, and the processor time that each took for a row."""
    ranking, predict_us = _timed(rank, model, k, traj, object_id)
    guess, estimate_us = _timed(arrive, model, traj, object_id)
    return structs(ranking=ranking, predict_us=predict_us, guess=guess, estimate_us=estimate_us)


def _timed(function: Callable[..., pa.Array], *arguments: Any) -> tuple[pa.Array, pa.Array]:
    began = time.thread_time()
    answers = function(*arguments)
    return answers, pa.repeat((time.thread_time() - began) * 1e6 / len(answers), len(answers))


def _stored_model(job: Job, options: EvaluateOptions) -> Header | None:
    """A holdout needs no model, but a name that the caller chose must be that of one."""
    try:
        return find_header(headers_of(job), options.model, "destinations")
    except UsageError:
        if options.holdout and options.model == EvaluateOptions().model:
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
    job.run("evaluation/scores")


def _score(job: Job, header: Header) -> None:
    """Add a model's rows to the job's table `figures`."""
    job.report(f"Scoring {header.method}", 0)
    job.variables["model"] = header.model
    predictor = Handle(DestinationPredictor(job, header))
    job.variables |= {"predictor": predictor.number, "grid": job.lend(predictor.value.basis.grids["destination"].grid)}
    job.run("evaluation/warm_up").fetchall()
    for done, share in enumerate(SHARES, 1):
        job.run("evaluation/score", share=share)
        job.report(f"Scoring {header.method}", done / len(SHARES))
    job.run("evaluation/figures", method=header.method)
