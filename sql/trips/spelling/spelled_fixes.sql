-- One row for each fix, where that is a row of the source. `elapsed_s` is to be added to its time.
CREATE OR REPLACE TEMP VIEW spelled AS
SELECT *, 0 AS elapsed_s FROM given;
