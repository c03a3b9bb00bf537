-- stpme_load looks up a model's version whenever txid_current() changes. For a client of the server, that is needed
-- only when a table may have changed, which is what Database.generation tells.
CREATE TEMP MACRO txid_current() AS getvariable('generation');
