-- One prediction, so that compiling the kernels does not count as their time.
SELECT stpme_timed_answers($predictor, $k, traj, object_id) FROM (FROM test_trips LIMIT 100);
