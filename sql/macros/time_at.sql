-- When a vehicle passed a place, or will get there if it drives there next.
CREATE OR REPLACE TEMP MACRO time_at(traj, lon, lat, model := 'default', variant := 'full') AS
stpme_road_time(current_setting('threads'), stpme_load('roads', model), variant, traj, lon::DOUBLE, lat::DOUBLE);
