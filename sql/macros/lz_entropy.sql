-- The Lempel-Ziv estimate of the entropy of a list of any type, in bits (Eq. 4).
CREATE OR REPLACE TEMP MACRO lz_entropy(items) AS
stpme_lz_entropy(list_transform(items, lambda item: (hash(item) >> 1)::BIGINT));
