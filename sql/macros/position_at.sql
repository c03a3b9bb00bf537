-- Where a vehicle was at a time within its trajectory, or will be at one after its last fix.
CREATE OR REPLACE TEMP MACRO position_at(traj, ts, object_id := NULL, model := 'default', variant := 'full') AS
stpme_road_position(
    current_setting('threads'),
    stpme_load('roads', model),
    stpme_pin_any_destinations(stpme_session(), txid_current(), current_database(), model),
    variant, traj, ts, object_id::VARCHAR
);
