"""Networks give wild answers at a time that they never saw, so such an hour is answered as the most alike one."""

import numpy as np

from stpme_db.udfs.clock import HOUR, Clock, is_weekend, local_times
from stpme_db.udfs.jit import Ints
from stpme_db.udfs.stpme_plus.features import HOURS_A_WEEK

RARE_SHARE = 0.02  # of the usual hour's fixes; an hour with fewer counts as unseen
OTHER_KIND_OF_DAY_H = 2.5  # a weekday for a weekend is as unlike as this many hours of the day


def fixes_by_hour(clock: Clock, ts: Ints) -> Ints:
    """How many of these times lie in each local hour of the week, which starts on a Thursday as 1970 did."""
    return np.bincount(local_times(clock, ts) // HOUR % HOURS_A_WEEK, minlength=HOURS_A_WEEK)


def stand_in_hours(fixes: Ints) -> Ints:
    """For each hour of the week, itself or the most alike with enough fixes: by time of day, kind of day, then day."""
    hours = np.arange(HOURS_A_WEEK)
    seen = hours[fixes > RARE_SHARE * np.median(fixes[fixes > 0])] if fixes.any() else hours
    weekend = np.array([is_weekend(hour * HOUR) for hour in range(HOURS_A_WEEK)])

    def around(period: int) -> Ints:
        return abs((hours[:, None] - seen + period // 2) % period - period // 2)

    unlike = around(24) + OTHER_KIND_OF_DAY_H * (weekend[:, None] != weekend[seen]) + around(HOURS_A_WEEK) / 1000
    return seen[unlike.argmin(axis=1)]
