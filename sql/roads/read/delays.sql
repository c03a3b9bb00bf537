-- One row for each of a model's delays, in order.
SELECT context, delay_s FROM stpme_road_delays WHERE model = $model ORDER BY context;
