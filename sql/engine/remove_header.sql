-- Removes one part of a model from stpme_models.
DELETE FROM stpme_models WHERE model = $model AND part = $part;
