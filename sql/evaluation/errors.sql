-- How far an answer is from the truth, in space and in time.
CREATE TEMP MACRO metres_between(a, b) AS stpme_metres(a.lon, a.lat, b.lon, b.lat);

CREATE TEMP MACRO seconds_between(a, b) AS abs(epoch(a) - epoch(b));
