-- The one point with the least expected miss from where a trip under way will end, and when it will end.
CREATE OR REPLACE TEMP MACRO estimate_arrival(traj, object_id := NULL, model := 'default') AS
stpme_arrive(stpme_load('destination', model), traj, object_id::VARCHAR);
