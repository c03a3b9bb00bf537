-- One row for each file, with the days that a date in its name may be: those of its fixes, give or take a week.
SELECT file, make_timestamp(min(ts))::DATE - 7, make_timestamp(max(ts))::DATE + 7
FROM fixes
WHERE problem IS NULL
GROUP BY file;
