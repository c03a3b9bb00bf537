-- One row for each part of each model.
CREATE TABLE stpme_models (
    model VARCHAR,
    method VARCHAR,
    options JSON,  -- those given, and those derived from the data
    timezone VARCHAR,
    format_version INTEGER,  -- in which the part was last trained or updated
    part VARCHAR,  -- 'destinations' or 'roads'
    version BIGINT,  -- a hash of all that the part holds: it changes when predictions may
    source VARCHAR  -- the table that it was trained on
);
COMMENT ON TABLE stpme_models IS 'One row for each part (destinations, roads) of each model.';

INSERT INTO stpme_models
SELECT
    $model, $method, $options, $timezone, $format, $part,
    stpme_digest($model, $method, $options, $timezone, $hashes::BIGINT[]) >> 10, $source;
