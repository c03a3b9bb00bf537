-- One row for each test trip, with the moments at which the papers ask about it: five shares of its duration.
CREATE TEMP TABLE moments AS
SELECT trip, [{after_s: share * duration_s, share: share} FOR share IN [0.1, 0.3, 0.5, 0.7, 0.9]::DOUBLE[]] AS moments
FROM (SELECT trip, epoch(traj[-1].ts) - epoch(traj[1].ts) AS duration_s FROM test_trips);
