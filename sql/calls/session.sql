-- The handle of this connection's session.
CREATE OR REPLACE TEMP MACRO stpme_session() AS $session;

-- The handle of a model in memory. DuckDB folds it into a constant while it plans a query, and txid_current()
-- makes it plan a prepared statement anew. A subquery on stpme_models would make lateral calls five times slower.
CREATE OR REPLACE TEMP MACRO stpme_load(kind, model) AS
stpme_pin_model($session, txid_current(), current_database(), kind, model);
