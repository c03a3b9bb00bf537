-- One row for each stored row of one weight matrix.
SELECT number, weights FROM stpme_weights WHERE model = $model AND network = $network AND matrix = $matrix;
