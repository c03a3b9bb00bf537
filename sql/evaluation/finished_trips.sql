-- One row for each finished trip of the source, without its fixes; and then their number.
CREATE TEMP TABLE finished_trips AS
SELECT fingerprint, object_id, traj[1].ts AS started_ts FROM training_trips WHERE finished;

SELECT count(*) AS trips FROM finished_trips;
