-- One row for each trip in a share of the finished training trips, chosen by fingerprint, with only every so-manyth
-- fix where fixes are closer than $gap_s, or over 2,000. They are counted back from the last, which so stays on the beat.
CREATE OR REPLACE TEMP TABLE thinned_sample AS
SELECT
    object_id, fingerprint,
    if(stride > 1, traj[:1] || traj[(len(traj) - 2) % stride + 2:-1:stride], traj) AS traj,
    (epoch_us(traj[len(traj) // 2 + 1].ts) - epoch_us(traj[len(traj) // 2].ts)) / 1e6 AS interval_s  -- before thinning
FROM (
    SELECT *, greatest(
        round($gap_s * 1e6 * (len(traj) - 1) / (epoch_us(traj[-1].ts) - epoch_us(traj[1].ts))), ceil(len(traj) / 2000)
    )::BIGINT AS stride
    FROM training_trips
    WHERE finished AND fingerprint <= $share * 2 ** 63
);
