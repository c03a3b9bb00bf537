-- Adds the columns of asking by the clock, and of nearest neighbours. Format 1 had only the papers' protocol.
ALTER TABLE stpme_evaluations ADD COLUMN scored VARCHAR;
ALTER TABLE stpme_evaluations ADD COLUMN protocol VARCHAR DEFAULT 'shares';
ALTER TABLE stpme_evaluations ALTER COLUMN protocol DROP DEFAULT;
ALTER TABLE stpme_evaluations ADD COLUMN every_s BIGINT;
ALTER TABLE stpme_evaluations ADD COLUMN queries BIGINT;
ALTER TABLE stpme_evaluations ADD COLUMN too_early DOUBLE;
ALTER TABLE stpme_evaluations ADD COLUMN ranked_within_times DOUBLE;
ALTER TABLE stpme_evaluations ADD COLUMN arrived_share DOUBLE;
ALTER TABLE stpme_evaluations ADD COLUMN arrived_brier DOUBLE;
ALTER TABLE stpme_evaluations ADD COLUMN neighbours_mean_miss_km DOUBLE;
ALTER TABLE stpme_evaluations ADD COLUMN neighbours_median_miss_km DOUBLE;
ALTER TABLE stpme_evaluations ADD COLUMN neighbours_hit DOUBLE;
ALTER TABLE stpme_evaluations ADD COLUMN neighbours_time_error_s DOUBLE;
