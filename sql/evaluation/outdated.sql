-- Removes the evaluation of a model that has changed.
DELETE FROM stpme_evaluations WHERE model = $model;
