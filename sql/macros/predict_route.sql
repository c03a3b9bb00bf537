-- One row for each edge on the likeliest way from a trip's last fix to its likeliest destination, in order.
CREATE OR REPLACE TEMP MACRO predict_route(traj, object_id := NULL, model := 'default') AS TABLE
SELECT unnest(
    stpme_onward_route(
        current_setting('threads'), stpme_load('roads', model), stpme_load('destination', model),
        traj, object_id::VARCHAR
    ),
    recursive := true
) AS edges;
