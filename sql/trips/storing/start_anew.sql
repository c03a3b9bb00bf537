-- Clear what is left of any table that had this name before.
DROP TABLE IF EXISTS $trips;
DELETE FROM stpme_rejected_fixes WHERE trips_table = $table;
DELETE FROM stpme_seams WHERE trips_table = $table;
DELETE FROM stpme_loaded_files WHERE trips_table = $table;
DELETE FROM stpme_object_zones WHERE trips_table = $table;
DELETE FROM stpme_trips_tables WHERE trips_table = $table;
