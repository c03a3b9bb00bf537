"""What the counting methods share: stpme, markov2, matching and subsyn. Each is calibrated on held-out trips."""

from abc import abstractmethod

import numpy as np

from stpme_db.destinations.methods import Method
from stpme_db.destinations.stages import Training
from stpme_db.destinations.tables import Basis, read_basis
from stpme_db.engine import store
from stpme_db.engine.job import Job
from stpme_db.udfs import calibration_fit
from stpme_db.udfs.arrow_in import read_trajectories
from stpme_db.udfs.by_the_clock import validation_blocks, validation_trips
from stpme_db.udfs.calibration import WEIGHT_NAMES, Calibration, Inputs, Weights, empty_inputs, zero_weights
from stpme_db.udfs.entry import ArrivalBatch, RankingBatch
from stpme_db.udfs.jit import Floats, Ints
from stpme_db.udfs.quadtree import level_of

SQL = "destinations/calibration"
FEWEST_HELD_OUT = 50  # trips; with fewer, a calibration would be noise
MOST_POLLED, MOST_POLLED_FIXES = 12_000, 2_000_000  # of the held-out trips

StoredWeights = dict[str, dict[str, float]]


class CountingMethod(Method):
    """A subclass's `fit` ends with `count`, and its entry kernels take `self.calibration`."""

    counts_by_timeslot = False

    def __init__(self, job: Job, basis: Basis) -> None:
        self.scope = basis.scope("destination")
        self.calibration = read_calibration(job, basis, basis.header.settings.get("calibration"))

    @abstractmethod
    def rank(self, inputs: Inputs, batch: RankingBatch) -> None:
        """Call the entry kernel of predict_destination."""

    @abstractmethod
    def arrive(self, inputs: Inputs, batch: ArrivalBatch) -> None:
        """Call the entry kernel of estimate_arrival."""

    def predict_destination(self, batch: RankingBatch) -> None:
        self.rank(empty_inputs(), batch)

    def estimate_arrival(self, batch: ArrivalBatch) -> None:
        self.arrive(empty_inputs(), batch)

    @classmethod
    def count(cls, training: Training, *targets: str) -> None:
        """`training.count` in two halves: the calibration is fitted before the held-out trips are added.

        An update keeps the calibration as it is.
        """
        job = training.job
        is_wanted = training.options.calibrate and not training.adding
        held_out = cls._held_out(job) if is_wanted else np.zeros(0, np.int64)
        if len(held_out) < FEWEST_HELD_OUT:
            training.count(*targets)
            return
        job.con.register("held_out", {"fingerprint": held_out})
        job.run(f"{SQL}/hold_out")
        training.count(*targets)
        job.report("Calibrating on held-out trips")
        most = min(MOST_POLLED, MOST_POLLED_FIXES * training.scales.trips // training.scales.fixes)
        training.gather("polled_trips", fingerprints=held_out[: max(most, FEWEST_HELD_OUT)].tolist())
        training.settings["calibration"] = cls._fit_calibration(training)
        job.run(f"{SQL}/put_back")
        training.count(*targets, adding=True)

    @classmethod
    def _held_out(cls, job: Job) -> Ints:
        """The fingerprints of the trips to hold out, sorted. They are hashes, so the first of them are a fair sample.

        If the last day is the only one of its kind, such as the first Saturday, the other days' counts lack its
        timeslots. They would answer it from looser contexts than the finished model uses, so blocks are held out.
        """
        trips = job.arrays(f"{SQL}/finished_trips")
        is_held_out, slots = validation_trips(trips["started_ts"]), trips["timeslot"]
        in_new_slots = np.isin(slots[is_held_out], slots[~is_held_out], invert=True)
        if cls.counts_by_timeslot and 2 * in_new_slots.sum() > len(in_new_slots):
            is_held_out = validation_blocks(trips["started_ts"])
        return trips["fingerprint"][is_held_out]

    @classmethod
    def _fit_calibration(cls, training: Training) -> StoredWeights | None:
        job, settings = training.job, training.settings | {"calibration": _named(zero_weights())}
        # Methods are read through a header. Training writes the real one over this when it ends.
        header = store.seal(job, "destinations", training.options.method, settings, training.timezone, hashes=[0])
        method = cls(job, read_basis(job, header))
        trips = read_trajectories(job.table(f"{SQL}/polled_trips")["traj"].combine_chunks()).trajectories
        is_known = _visits(job, "destination") > 0
        is_fitted = calibration_fit.fit(method.calibration, method.rank, method.arrive, trips, is_known)
        return _named(method.calibration.weights) if is_fitted else None


def read_calibration(job: Job, basis: Basis, stored: StoredWeights | None) -> Calibration:
    """With no `stored` weights, one that leaves the counts as they are."""
    grid = basis.grids["destination"].grid
    if not stored:
        return Calibration(False, zero_weights(), grid, np.zeros(0), np.zeros(0))
    weights = Weights(*(np.array([stored[part][name] for name in names]) for part, names in WEIGHT_NAMES.items()))
    log_ends, log_visits = (
        np.log(_visits(job, name) + 1) + np.log(4) * level_of(basis.grids[name].places.cell_id)
        for name in ("destination", "state")
    )
    return Calibration(True, weights, grid, log_ends, log_visits)


def _visits(job: Job, grid: str) -> Floats:
    return job.arrays(f"{SQL}/visits", grid=grid)["visits"]


def _named(weights: Weights) -> StoredWeights:
    """Rounded, so that the last bits of a sum do not change the model's version."""
    parts = zip(WEIGHT_NAMES.items(), weights, strict=True)
    return {part: dict(zip(names, values.round(5).tolist(), strict=True)) for (part, names), values in parts}
