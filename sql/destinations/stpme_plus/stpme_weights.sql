-- One row for each row of each weight matrix of stpme_plus. Rows of zeros are left out.
CREATE TABLE stpme_weights (
    model VARCHAR,
    network VARCHAR,  -- 'arrival', 'destination', 'approach' or 'neighbour'
    matrix VARCHAR,  -- 'rows', the embeddings, of which a context's hash picks one; or the layer 'first', 'second' or 'last'
    number INTEGER,
    weights FLOAT[]
);
COMMENT ON TABLE stpme_weights IS 'One row for each row of each weight matrix of stpme_plus.';

DELETE FROM stpme_weights WHERE model = $model AND network = $network AND matrix = $matrix;

INSERT INTO stpme_weights
SELECT $model, $network, $matrix, number, weights FROM matrix_rows;
