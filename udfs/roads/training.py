"""Training, as Li et al. do: match some trips with the model so far, update turns and weights, and repeat."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from stpme_db.udfs.by_the_clock import validation_trips
from stpme_db.udfs.jit import Records
from stpme_db.udfs.roads.answers import RoadModel
from stpme_db.udfs.roads.hidden_fixes import calibrate, learn_delays
from stpme_db.udfs.roads.tracks import Tracks, cut, last_fixes, some_trips
from stpme_db.udfs.roads.training_steps import DRIVE, TAKEN, descend, observe
from stpme_db.udfs.roads.turns import reweigh

BATCH_FIXES = 20_000
LEAST_BATCHES = 16
ASKED_SHARE, LEAST_ASKED, MOST_ASKED = 0.1, 1000, 30_000  # trips for the delays; each costs four matches
EPOCHS, LEAST_LEGS, MOST_EPOCHS = 2, 200_000, 12  # a small dataset gets more epochs
UPDATE_RATE = 0.5
LEAST_TRIP_SPREAD, PRIOR_PAIRS = 0.05, 30


class Learner:
    """Changes a model in place. Batches depend on the trips alone, so the number of threads changes nothing."""

    def __init__(
        self, model: RoadModel, seen: Records, threads: int, report: Callable[[str, float | None], None]
    ) -> None:
        self.model, self.matched_trips = model, 0
        self._seen, self._threads, self._report = seen, threads, report
        self._drives: list[Records] = []

    def train(self, tracks: Tracks) -> None:
        """Rounds double in size. Once all are matched, the weights are fitted afresh to all their legs."""
        is_held = validation_trips(tracks.ts[tracks.offsets[:-1]])
        trips, known, held_last = len(is_held), int(np.count_nonzero(~is_held)), np.argsort(is_held, kind="stable")
        tracks = cut(tracks, tracks.offsets[held_last], last_fixes(tracks)[held_last])
        for first, end in pairwise(sorted({0, *(known >> halvings for halvings in range(6))})):
            self._learn(tracks, first, end, rate=1.0)
        self._refit()
        self._report("Calibrating", None)
        asked = min(known, max(int(ASKED_SHARE * known), LEAST_ASKED), MOST_ASKED)
        self.model.delays = learn_delays(self.model, some_trips(tracks, 0, asked), self._threads)
        self.model.calibration = calibrate(self.model, some_trips(tracks, known, trips), self._threads)
        self._learn(tracks, known, trips, rate=UPDATE_RATE / 2)

    def update(self, tracks: Tracks) -> None:
        """One more round, which leaves the noise, the delays and the calibration as they are."""
        roads = self.model.roads
        self._learn(tracks, 0, len(tracks.offsets) - 1, rate=UPDATE_RATE)
        self.model.roads = roads

    def _learn(self, tracks: Tracks, first: int, end: int, rate: float) -> None:
        """Match the trips `first` to `end`, then count their turns and step through their legs."""
        batches = min(max((tracks.offsets[end] - tracks.offsets[first]) // BATCH_FIXES, LEAST_BATCHES), end - first)
        cuts = np.linspace(0, end - first, batches + 1).astype(int)
        roads, matched, noise_m, known = self.model.roads, 0, 0.0, len(self._drives)
        pool = ThreadPoolExecutor(self._threads)
        try:
            results = pool.map(self._observe, (some_trips(tracks, first + a, first + b) for a, b in pairwise(cuts)))
            for done, (taken, drives, trips, noises_m) in zip(cuts[1:], results, strict=True):
                np.add.at(
                    roads.trips_by_course, (taken["turn"], taken["course"]), taken["trips"]
                )  # no thread reads it now
                self._drives.append(drives)
                matched, noise_m = matched + trips, noise_m + noises_m
                self._report("Matching trips to roads", (first + done) / (len(tracks.offsets) - 1))
        finally:
            pool.shutdown(cancel_futures=True)
        for drives in self._drives[known:]:
            descend(roads, self._seen, drives, rate)
        reweigh(roads)
        self.model.roads = roads._replace(noise_m=(roads.noise_m + noise_m) / (1 + matched))
        self.matched_trips += matched

    def _observe(self, tracks: Tracks) -> tuple[Records, Records, int, float]:
        room = 32 * (tracks.offsets[-1] - tracks.offsets[0]) + 1024
        with self.model.work_for(tracks) as work:
            while True:
                taken, drives = np.empty(room, TAKEN), np.empty(room, DRIVE)
                turns, pieces, matched, noise_m = observe(self.model.roads, work, tracks, taken, drives)
                if max(turns, pieces) < room:
                    return taken[:turns], drives[:pieces].copy(), matched, noise_m
                room = 2 * max(turns, pieces)

    def _refit(self) -> None:
        """Early legs were matched with a poor model, but count no more than the rest. The rate falls to zero."""
        self._report("Fitting speeds", None)
        roads, legs = self.model.roads, sum(np.count_nonzero(drives["taken_s"]) for drives in self._drives)
        touched = np.flatnonzero(self._seen["speed"])
        roads.weights[touched] = self._seen[touched] = 0
        steps = self._drives * min(max(EPOCHS, LEAST_LEGS // max(legs, 1)), MOST_EPOCHS)
        errors = [descend(roads, self._seen, drives, 1 - i / len(steps)) for i, drives in enumerate(steps)]
        products, pairs = np.sum([(0, 0), *errors[-len(self._drives) :]], axis=0)
        variance = (max(products, 0) + PRIOR_PAIRS * roads.trip_spread**2) / (pairs + PRIOR_PAIRS)
        reweigh(roads)
        self.model.roads = roads._replace(trip_spread=max(float(np.sqrt(variance)), LEAST_TRIP_SPREAD))
