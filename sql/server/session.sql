-- stpme_load looks up a model's version once in each transaction. Here, it need do so only once in each era.
CREATE TEMP MACRO txid_current() AS getvariable('era');
