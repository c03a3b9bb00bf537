-- Store a batch of fixes that are left out.
INSERT INTO stpme_rejected_fixes BY NAME SELECT $table AS trips_table, * FROM new_rejects;
