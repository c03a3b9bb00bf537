-- Makes a table or view of trips the source. A user's own table may be called that too, so the old one goes first.
DROP TABLE IF EXISTS temp.source;
CREATE TEMP TABLE source AS FROM $place;
