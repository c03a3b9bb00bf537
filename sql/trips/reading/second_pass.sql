-- Give the fixes that belong to the second pass of a repeated hour their time in UTC.
UPDATE fixes SET ts = ts - $offset, is_wall = false WHERE rowid IN (SELECT row FROM second_pass);
