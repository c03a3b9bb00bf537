-- One row for each node that stops cars. Gates, toll booths and the like do so only if their access tags say it.
CREATE TEMP TABLE osm_barriers AS
SELECT DISTINCT id AS node_id
FROM osm_objects
WHERE kind = 'n' AND NOT coalesce(
    admits_cars(tags),
    tag(tags, 'bollard') IS NOT DISTINCT FROM 'rising' OR tag(tags, 'barrier') NOT IN (
        'block', 'bollard', 'bus_trap', 'chain', 'cycle_barrier', 'debris', 'fence', 'full-height_turnstile',
        'horse_stile', 'jersey_barrier', 'kissing_gate', 'log', 'motorcycle_barrier', 'planter', 'rope', 'stile',
        'sump_buster', 'turnstile', 'wall'
    )
);
