-- Sets aside the sequences of the trips in `held_out`, with those synthesized from them, until put_back.sql.
CREATE OR REPLACE TEMP TABLE held_out_space AS FROM trajectory_space SEMI JOIN held_out USING (fingerprint);
CREATE OR REPLACE TEMP TABLE held_out_sequences AS
FROM stpme_sequences SEMI JOIN held_out USING (fingerprint) WHERE model = $model;

DELETE FROM trajectory_space WHERE fingerprint IN (FROM held_out);
DELETE FROM stpme_sequences WHERE model = $model AND fingerprint IN (FROM held_out);
