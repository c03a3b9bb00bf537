-- One row about the past trips: a point in their midst, their median duration, and their total duration.
SELECT
    round(degrees(atan2(avg(sin(radians(origin.lon))), avg(cos(radians(origin.lon))))), 2) AS lon,
    median(origin.lat) AS lat,
    median(duration_s) AS typical_s,
    sum(ceil(duration_s)) AS total_s
FROM (SELECT traj[1] AS origin, epoch(traj[-1].ts) - epoch(traj[1].ts) AS duration_s FROM past_trips);
