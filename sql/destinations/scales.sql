-- One row: how many training trips there are, and how far they go.
SELECT
    count(*) AS trips,
    count(*) FILTER (finished) AS finished_trips,
    sum(fixes) AS fixes,
    count(DISTINCT object_id) AS objects,
    quantile_disc(reach_m, 0.5) AS typical_m,
    quantile_disc(reach_m, 0.99) AS longest_m,
    quantile_disc(lat, 0.5) AS lat,
    count(*) FILTER (is_cut_at_stops) AS trips_cut_at_stops
FROM trip_measures;
