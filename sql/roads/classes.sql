-- One row for each kind of road that cars may use (OpenStreetMap's highway), and its limit where none is posted.
CREATE TEMP TABLE road_classes AS
FROM (
    VALUES
        (1, 'motorway', 110), (2, 'motorway_link', 60), (3, 'trunk', 85), (4, 'trunk_link', 50),
        (5, 'primary', 60), (6, 'primary_link', 40), (7, 'secondary', 50), (8, 'secondary_link', 35),
        (9, 'tertiary', 40), (10, 'tertiary_link', 30), (11, 'unclassified', 35), (12, 'residential', 30),
        (13, 'living_street', 15), (14, 'service', 15), (15, 'road', 30)
) AS classes (class_id, road_class, usual_kmh);
