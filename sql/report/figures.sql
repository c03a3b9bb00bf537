-- One row for each method and completed share, and one for each method over all shares.
FROM figures ORDER BY method, share NULLS LAST;
