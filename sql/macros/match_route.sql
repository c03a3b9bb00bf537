-- One row for each edge that a trajectory drove along, in order.
CREATE OR REPLACE TEMP MACRO match_route(traj, model := 'default') AS TABLE
SELECT unnest(
    stpme_matched_route(current_setting('threads'), stpme_load('roads', model), traj), recursive := true
) AS edges;
