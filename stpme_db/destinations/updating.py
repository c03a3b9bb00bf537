"""Training that adds trips to a stored model."""

from typing import Any

import msgspec

from stpme_db.destinations.stages import Training, stored_options
from stpme_db.engine.job import Job
from stpme_db.engine.store import Header


class Updating(Training):
    """The job's `training_trips` must hold only trips that are new: see sql/destinations/update/known_trips.sql."""

    adding = True

    def __init__(self, job: Job, header: Header, source: str) -> None:
        self.header = header
        super().__init__(job, stored_options(header, source))
        if regular := self.options.regular_trips:  # the same share of the new trips as of the first
            regular = max(round(regular / self.settings["trips"] * self.scales.trips), 1)
            self.options = msgspec.structs.replace(self.options, regular_trips=regular)

    def partition(self, grid: str, points: str, split_at: int, smallest_m: float) -> None:
        """The cells stay as they are."""

    def count(self, *targets: str, adding: bool = True) -> None:
        if not self.options.regular_trips:  # else a superseded sequence may never have been counted
            self.job.run("destinations/update/take_back")
        super().count(*targets)

    def _prepare(self) -> str:
        return self.header.timezone

    def _settings(self) -> dict[str, Any]:
        return self.header.settings
