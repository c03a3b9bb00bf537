-- One row for each test trip, with the moments at which a dashboard asks about it; and then the number of moments.
-- The ticks are the multiples of every_s since 1970. A trip stays on the board for one usual interval after its last
-- fix, since only the next fix shows that it is over. A moment's share is the middle of its fifth of the trip.
CREATE TEMP TABLE moments AS
SELECT
    trip,
    [
        {after_s: tick - began, share: (1 + 2 * least(floor(5 * (tick - began) / (ended - began)), 4)) / 10}
        FOR tick IN range(ceil(began / $every_s)::BIGINT * $every_s, ceil(ended + $interval_s)::BIGINT, $every_s)
    ] AS moments
FROM (SELECT trip, epoch(traj[1].ts) AS began, epoch(traj[-1].ts) AS ended FROM test_trips);

SELECT sum(len(moments)) AS queries FROM moments;
