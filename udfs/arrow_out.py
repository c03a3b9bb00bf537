"""Kernels' results as the Arrow columns that UDFs return."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from stpme_db.udfs.answers import NO_CELL, Arrivals, Ranking
from stpme_db.udfs.clock import SECOND
from stpme_db.udfs.errors import PROBLEM_TEXTS, Problem
from stpme_db.udfs.grid import Places
from stpme_db.udfs.jit import Bytes, Floats, Ints
from stpme_db.udfs.sequences import Sequences
from stpme_db.udfs.trajectories import Cleaned, Trajectories

TIMESTAMPTZ = pa.timestamp("us", "UTC")


def structs(**fields: Any) -> pa.StructArray:
    return pa.StructArray.from_arrays(list(fields.values()), list(fields))


def lists(offsets: Ints, items: Any) -> pa.LargeListArray:
    return pa.LargeListArray.from_arrays(offsets, items)


def timestamps(ts: Ints) -> pa.Array:
    return pa.array(ts).view(TIMESTAMPTZ)


def no_problems(rows: int) -> pa.Array:
    return pa.nulls(rows, pa.string())


def times_after(trajectories: Trajectories, seconds: Floats) -> pa.Array:
    """The times that lie so many seconds after each trajectory's last fix; `seconds` has a row for each."""
    last = trajectories.ts[trajectories.offsets[1:] - 1]
    with np.errstate(invalid="ignore"):  # a row with no answer holds anything
        return timestamps(((seconds.T * SECOND).astype(np.int64) + last).T.ravel())


def with_nulls(answers: pa.Array, problems: Bytes) -> pa.Array:
    """One value for each trajectory given: its answer, or NULL where cleaning set it aside."""
    if len(answers) == len(problems):
        return answers
    return answers.take(pa.array(np.cumsum(problems == Problem.NONE) - 1, mask=problems != Problem.NONE))


def with_problems(
    answers: pa.Array, problems: Bytes, unanswered: Bytes, texts: Mapping[int, str | None] = PROBLEM_TEXTS
) -> pa.Array:
    """One value for each trajectory given: its answer, or NULLs with the cause in the field `problem`.

    `problems` comes from cleaning; `unanswered` has the kernel's own problem, or 0, for each answer. Where an
    answer is a list of rows, a problem is one row whose first field is 1.
    """
    if len(answers) == len(problems) and not unanswered.any():
        return answers
    rows: list[Any] = [{"problem": texts.get(code)} for code in range(max(texts) + 1)]
    if not pa.types.is_struct(answers.type):
        rows = [[{answers.type.value_type[0].name: 1, **row}] for row in rows]
    picks = problems.astype(np.int64)
    picks[problems == Problem.NONE] = np.where(unanswered, unanswered, len(rows) + np.arange(len(answers)))
    return pa.concat_arrays([pa.array(rows, answers.type), answers]).take(picks)


def ranking_column(cleaned: Cleaned, places: Places, ranking: Ranking) -> pa.Array:
    rows, k = ranking.cell.shape
    cells = ranking.cell.ravel()
    entries = structs(
        rank=np.tile(np.arange(1, k + 1, dtype=np.int32), rows),
        cell_id=places.cell_id[cells],
        lon=ranking.lon.ravel(),
        lat=ranking.lat.ravel(),
        probability=ranking.probability.ravel(),
        arrival_ts=times_after(cleaned.trajectories, ranking.seconds),
        problem=no_problems(rows * k),
    )
    offsets = np.arange(rows + 1) * k
    if (ranking.cell[:, -1] == NO_CELL).any():
        entries, offsets = entries.filter(cells != NO_CELL), np.append(0, np.cumsum(cells != NO_CELL))[offsets]
    unanswered = (ranking.cell[:, 0] == NO_CELL) * np.uint8(Problem.NO_MATCH)
    return with_problems(lists(offsets, entries), cleaned.problems, unanswered)


def arrival_column(cleaned: Cleaned, arrivals: Arrivals) -> pa.Array:
    answers = structs(
        lon=arrivals.lon,
        lat=arrivals.lat,
        radius_m=arrivals.radius_m,
        ts=times_after(cleaned.trajectories, arrivals.seconds),
        earliest=times_after(cleaned.trajectories, arrivals.earliest_s),
        latest=times_after(cleaned.trajectories, arrivals.latest_s),
        problem=no_problems(len(arrivals.lon)),
    )
    return with_problems(answers, cleaned.problems, np.isnan(arrivals.lon) * np.uint8(Problem.NO_MATCH))


def sequence_column(sequences: Sequences) -> pa.Array:
    offsets, steps = sequences.offsets, sequences.offsets[-1]
    return structs(
        cells=lists(offsets, sequences.cells[:steps]),
        timeslots=lists(offsets, sequences.timeslots[:steps]),
        entered_s=lists(offsets, sequences.entered_s[:steps]),
    )
