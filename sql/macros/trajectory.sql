-- An aggregate: a group's fixes as a trajectory, in time order.
CREATE OR REPLACE TEMP MACRO trajectory(ts, lon, lat) AS
list_sort(list({'ts': ts, 'lon': lon::DOUBLE, 'lat': lat::DOUBLE}), 'ASC', 'NULLS LAST');
