-- Drop the fixes that the table has, and give their count. In a file whose times are all whole minutes, as a
-- spreadsheet saves them, that is any fix at a place where the table has the object within that minute.
DELETE FROM fixes
WHERE rowid IN (
    SELECT row
    FROM timed_fixes AS new
    JOIN (SELECT file, bool_and(ts % 60000000 = 0) AS lacks_seconds FROM fixes WHERE problem IS NULL GROUP BY file)
        USING (file)
    SEMI JOIN stpme_earlier_fixes($first_ts::BIGINT, $last_ts::BIGINT + 60000000) AS old
        ON new.object_id = old.object_id AND new.trip_key = old.trip_key AND new.lon = old.lon AND new.lat = old.lat
            AND new.ts // 60000000 = old.ts // 60000000 AND (new.ts = old.ts OR lacks_seconds)
    WHERE problem IS NULL
);
