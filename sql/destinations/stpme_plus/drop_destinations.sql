-- Removes the grid 'destination', so that it can be drawn again.
DELETE FROM stpme_cells WHERE model = $model AND grid = 'destination';
