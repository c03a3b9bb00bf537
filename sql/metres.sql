-- step: metres_macro
-- The great-circle distance between two positions.
CREATE OR REPLACE TEMP MACRO stpme_metres(lon, lat, to_lon, to_lat) AS 2 * 6371000 * asin(sqrt(
    sin(radians(to_lat - lat) / 2) ** 2 + cos(radians(lat)) * cos(radians(to_lat)) * sin(radians(to_lon - lon) / 2) ** 2
));
