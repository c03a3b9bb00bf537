-- One row for each of the k likeliest destinations of each trajectory in a batch.
FROM predict_destination_batch('batch', k := $k, model := $model);
