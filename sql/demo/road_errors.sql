-- One row for each question about a hidden fix of later trips: the mean miss of the road model and of a straight line.
WITH asked AS (
    SELECT traj[h] AS hidden, traj[:h - 2] AS head, traj[h + 2:] AS tail, head[-1] AS a, tail[1] AS b, head[-2] AS z
    FROM (SELECT traj, len(traj) // 2 AS h FROM later_trips WHERE len(traj) >= 8 ORDER BY trip_id LIMIT 500)
),
guessed AS (
    SELECT 'where was it, with fixes 2 minutes apart?' AS question, hidden, position_at(head || tail, hidden.ts) AS guess,
        {lon: (a.lon + b.lon) / 2, lat: (a.lat + b.lat) / 2} AS straight
    FROM asked
    UNION ALL
    SELECT 'where will it be in a minute?', hidden, position_at(head, hidden.ts),
        {lon: a.lon + 2 * (a.lon - z.lon), lat: a.lat + 2 * (a.lat - z.lat)}
    FROM asked
)
SELECT
    question,
    round(1000 * avg(km_between(guess, hidden)))::INTEGER AS miss_m,
    round(1000 * avg(km_between(straight, hidden)))::INTEGER AS straight_line_miss_m
FROM guessed
GROUP BY question
ORDER BY question;
