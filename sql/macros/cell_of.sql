-- The id of the cell that holds a position; NULL where the grid has none.
CREATE OR REPLACE TEMP MACRO cell_of(lon, lat, grid := 'destination', model := 'default') AS
stpme_cell_in_model(stpme_load('cells', model), grid, lon::DOUBLE, lat::DOUBLE);
