-- Returns what hold_out.sql set aside. The trajectory space then has only those sequences, which are yet to be counted.
INSERT INTO stpme_sequences FROM held_out_sequences;
CREATE OR REPLACE TEMP TABLE trajectory_space AS FROM held_out_space;
