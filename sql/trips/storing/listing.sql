-- One row if load_trips has made a table of this name.
SELECT thresholds FROM stpme_trips_tables WHERE trips_table = $table;
