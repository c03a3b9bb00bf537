-- One row for each trip that the road model was trained on, so that an update can tell which are new.
CREATE TABLE stpme_road_trips (model VARCHAR, fingerprint BIGINT, object_id VARCHAR);
COMMENT ON TABLE stpme_road_trips IS 'One row for each trip that the road model was trained on.';

DELETE FROM stpme_road_trips WHERE model = $model AND NOT $is_update;
INSERT INTO stpme_road_trips SELECT $model, fingerprint, object_id FROM training_trips ORDER BY ALL;
