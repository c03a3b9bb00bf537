-- One row for each kind of road that cars may use (OpenStreetMap's highway, or a ferry): its limit where none is
-- posted, and the share of the limit that traffic keeps, with its waits at junctions.
CREATE TEMP TABLE road_classes AS
FROM (
    VALUES
        (1, 'motorway', 110, 0.9), (2, 'motorway_link', 60, 0.9), (3, 'trunk', 85, 0.7), (4, 'trunk_link', 50, 0.7),
        (5, 'primary', 60, 0.6), (6, 'primary_link', 40, 0.6), (7, 'secondary', 50, 0.6), (8, 'secondary_link', 35, 0.6),
        (9, 'tertiary', 40, 0.65), (10, 'tertiary_link', 30, 0.65), (11, 'unclassified', 35, 0.7),
        (12, 'residential', 30, 0.7), (13, 'living_street', 15, 0.8), (14, 'service', 15, 0.8), (15, 'road', 30, 0.7),
        (0, 'ferry', 20, 0.5)
) AS classes (class_id, road_class, usual_kmh, usual_share);
