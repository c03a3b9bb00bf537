-- One row for each trip in a share of the finished training trips, chosen by fingerprint, with only every so-manyth
-- fix where fixes are closer than $gap_s.
CREATE OR REPLACE TEMP TABLE thinned_sample AS
SELECT object_id, fingerprint, if(stride > 1, traj[1:-2:stride] || [traj[-1]], traj) AS traj
FROM (
    SELECT *, round($gap_s * 1e6 * (len(traj) - 1) / (epoch_us(traj[-1].ts) - epoch_us(traj[1].ts)))::BIGINT AS stride
    FROM training_trips
    WHERE finished AND fingerprint <= $share * 2 ** 63
);
