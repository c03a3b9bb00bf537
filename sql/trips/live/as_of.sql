-- One row: the time in `asked`, which is NULL if it cannot be read.
SELECT if(instant & 1 = 1, stpme_utc_of_wall($clock, instant >> 1), instant >> 1) AS ts
FROM (SELECT stpme_time(as_of, 'unknown', false) AS instant FROM asked);
