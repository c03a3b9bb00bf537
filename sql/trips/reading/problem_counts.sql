-- One row for each reason why fixes are unusable.
SELECT problem, count(*) FROM fixes WHERE problem <> 'blank' GROUP BY problem ORDER BY problem;
